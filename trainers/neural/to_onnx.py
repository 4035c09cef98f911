"""A network as an ONNX model of one step, whose memory goes in and comes out."""

from typing import TYPE_CHECKING, Any

import numpy as np

try:
    import onnx
except ImportError:
    raise ValueError("ONNX needs an extra: pip install 'gym-robust-nav[onnx]'") from None

if TYPE_CHECKING:
    from trainers.neural.network import Network

_USAGE = (
    "One run is one step, for any number of robots. Give zeros as `memory` when an episode begins, "
    "and after that the last `next_memory`. "
)


def network_model(network: "Network") -> Any:
    """Its memory has a 1 once the episode has begun, the running means, and the recurrent units."""
    inputs, count = network.inputs, len(network.inputs.scale)
    constants: dict[str, Any] = {"offset": inputs.offset, "scale": inputs.scale, "zero": 0.0}
    constants |= {"shift": float(inputs.inverse_shift), "low": network.low}
    constants["inverted"] = np.isin(range(count), range(*inputs.inverse))
    parts = {"begun": 1} | {f"mean{i}": count for i in range(len(inputs.decays))}
    parts |= {"units": network.hidden[0]} if network.recurrent else {}
    constants |= {"sizes": list(parts.values()), "one": 1.0}
    lines = [
        f"{', '.join(f'old_{part}' for part in parts)} = Split <axis = 1> (memory, sizes)",
        "begun = Max (old_begun, one)",
        "ranges = Max (observation, zero)  shifted = Add (ranges, shift)",
        "inverses = Reciprocal (shifted)  x = Where (inverted, inverses, observation)",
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
