"""A network as an ONNX model of one step, whose memory goes in and comes out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trainers.neural import dead_beams
from trainers.neural.controller import TANH_LIMIT, TANH_P, TANH_Q

try:
    import onnx
except ImportError:
    raise ValueError('ONNX needs the extra "onnx": pip install onnx') from None

if TYPE_CHECKING:
    from trainers.neural.network import Network

_USAGE = (
    "One run is one step, for any number of robots. Give zeros as `memory` when an episode begins, "
    "and after that the last `next_memory`. "
)
# A recurrent layer can magnify the least difference in rounding, step by step. So it does not use
# Gemm and Tanh, but the very arithmetic of `controller.py`, in the same order.
_EXACT_LAYER = """
    extended = Concat <axis = 1> (begun, layer0)  column = Unsqueeze (extended, last_axis)
    terms = Mul (column, rows)  totals = CumSum (terms, input_axis)
    sums0 = Gather <axis = 1> (totals, last)
    halved = Mul (sums0, half)  h = Clip (halved, least, most)  s = Mul (h, h)
    pa = Mul (s, p3)  pb = Add (pa, p2)  pc = Mul (s, pb)  pd = Add (pc, p1)  pe = Mul (s, pd)
    pf = Add (pe, p0)  p = Mul (h, pf)
    qa = Mul (s, q3)  qb = Add (qa, q2)  qc = Mul (s, qb)  qd = Add (qc, q1)  qe = Mul (s, qd)
    q = Add (qe, q0)
    twice = Add (p, p)  top = Mul (twice, q)  pp = Mul (p, p)  qq = Mul (q, q)
    bottom = Add (pp, qq)  layer1 = Div (top, bottom)
"""
_STUCK = """
    change = Sub (observation, old_levels)  size = Abs (change)  moved = Greater (size, tolerance)
    levels = Where (moved, observation, old_levels)
    more = Add (old_steady, one)  steady = Where (moved, zero, more)
    sound = Less (steady, stuck_after)  lower = Min (observation, old_zeros)
    kept = Where (lasting, lower, zero)  zeros = Where (sound, kept, observation)
    seen = Sub (observation, zeros)
"""
_EXACT_CONSTANTS: dict[str, Any] = {
    **{"last_axis": [2], "input_axis": 1, "last": -1},
    **{"half": 0.5, "least": -TANH_LIMIT, "most": TANH_LIMIT},
    **{f"p{power}": number for power, number in enumerate(TANH_P)},
    **{f"q{power}": number for power, number in enumerate(TANH_Q)},
}


def network_model(network: "Network") -> Any:
    """Its memory has a 1 once the episode has begun, and then all that the network remembers."""
    inputs, count = network.inputs, len(network.inputs.scale)
    constants: dict[str, Any] = {"offset": inputs.offset, "scale": inputs.scale, "zero": 0.0}
    constants |= {"shift": float(inputs.inverse_shift), "low": network.low}
    constants["inverted"] = np.isin(range(count), range(*inputs.inverse))
    parts = {"begun": 1} | {f"mean{i}": count for i in range(len(inputs.decays))}
    parts |= {"units": network.hidden[0]} if network.recurrent else {}
    if network.stuck_after:
        parts |= {"levels": count, "steady": count, "zeros": count}
        constants["stuck_after"] = float(network.stuck_after)
        constants["tolerance"] = float(network.stuck_tolerance)
        constants["lasting"] = np.array(network.stuck_tolerance > 0)
    filling = "filled = Identity (seen)"
    if network.lidar:
        parts |= dict.fromkeys(("xs", "ys"), network.lidar.beams)
        filling, more = dead_beams.onnx_nodes(network.lidar, count)
        constants |= more
    constants |= {"sizes": list(parts.values()), "one": 1.0}
    lines = [
        f"{', '.join(f'old_{part}' for part in parts)} = Split <axis = 1> (memory, sizes)",
        "begun = Max (old_begun, one)",
        _STUCK if network.stuck_after else "seen = Identity (observation)",
        filling,
        "ranges = Max (filled, zero)  shifted = Add (ranges, shift)",
        "inverses = Div (one, shifted)  x = Where (inverted, inverses, filled)",
        "centred = Sub (x, offset)  inputs = Mul (centred, scale)",
    ]
    for i, decay in enumerate(inputs.decays):
        constants[f"decay{i}"] = decay
        lines += [
            f"kept{i} = Mul (old_begun, decay{i})  gap{i} = Sub (old_mean{i}, inputs)",
            f"lag{i} = Mul (gap{i}, kept{i})  mean{i} = Add (inputs, lag{i})",
        ]
    read = ["inputs", *(f"mean{i}" for i in range(len(inputs.decays)))]
    read += ["old_units"] * network.recurrent
    lines.append(f"layer0 = Concat <axis = 1> ({', '.join(read)})")
    for i, (weights, biases) in enumerate(network.layers()):
        if network.recurrent and i == 0:
            constants |= _EXACT_CONSTANTS | {"rows": np.vstack([biases, weights.T])}
            lines.append(_EXACT_LAYER)
            continue
        constants |= {f"weights{i}": weights, f"biases{i}": biases}
        lines.append(f"sums{i} = Gemm <transB = 1> (layer{i}, weights{i}, biases{i})")
        if i < len(network.hidden):
            lines.append(f"layer{i + 1} = Tanh (sums{i})")
    kept = ", ".join(parts).replace("units", "layer1")
    lines.append(f"next_memory = Concat <axis = 1> ({kept})")

    outputs, result = f"sums{len(network.hidden)}", f"float[robots, {len(network.low)}] action"
    usage = "A Discrete action is its index, as a float." * network.discrete
    if network.discrete and network.sampling:
        lines.append(f"probabilities = Softmax ({outputs})")
        result = f"float[robots, {network.choices}] probabilities"
        usage = (
            f"Draw the action from `probabilities`, whose first is of action {network.low[0]:g}."
        )
        del constants["low"]
    elif network.discrete:
        lines.append(f"best = ArgMax <axis = 1> ({outputs})  index = Cast <to = 1> (best)")
        lines.append("action = Add (index, low)")
    else:
        constants["high"] = network.high
        lines.append(f"raised = Max ({outputs}, low)  action = Min (raised, high)")

    memory = f"float[robots, {sum(parts.values())}]"
    model = onnx.parser.parse_model(
        f"""<ir_version: 7, opset_import: ["" : 13]>
        controller (float[robots, {count}] observation, {memory} memory)
        => ({result}, {memory} next_memory) {{ {" ".join(lines)} }}"""
    )
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    model.doc_string = (_USAGE + usage).strip()
    return model
