"""A network as C. Its sums run in the order of `controller.py`, so they round in the same way."""

from typing import TYPE_CHECKING

from trainers.c_source import RANDOM, CSource, literal, table
from trainers.neural import dead_beams
from trainers.neural.controller import TANH_LIMIT, TANH_P, TANH_Q
from trainers.neural.inputs import TINY

if TYPE_CHECKING:
    from trainers.neural.network import Network

_LAYER = """
/* `weights` has the units' biases, and then a row of their weights for each input. */
static void layer(const float *restrict weights, const float *restrict in, int inputs,
                  float *restrict out, int units) {
    for (int unit = 0; unit < units; unit++) out[unit] = weights[unit];
    for (int i = 0; i < inputs; i++) {
        weights += units;
        for (int unit = 0; unit < units; unit++) out[unit] += weights[unit] * in[i];
    }
}
"""
_CLIP = """
static float clip(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}
"""
_CUBIC = "{}f + s * ({}f + s * ({}f + s * {}f))"
_TANH = f"""
/* This is tanh, exact to 3e-7, and the same on every machine. */
static void squash(float *values, int count) {{
    for (int i = 0; i < count; i++) {{
        float half = clip(values[i] * 0.5f, -{TANH_LIMIT}f, {TANH_LIMIT}f), s = half * half;
        float p = half * ({_CUBIC.format(*TANH_P)});
        float q = {_CUBIC.format(*TANH_Q)};
        values[i] = (p + p) * q / (p * p + q * q);
    }}
}}
"""
_STUCK = """    /* A steady reading counts as 0. */
    if (fabsf(x - state->levels[i]) > {tolerance}) state->levels[i] = x, state->steady[i] = 0;
    else if (state->steady[i] < {count}) state->steady[i]++;
    state->zeros[i] = state->steady[i] == {count} ? x : {kept};
    x -= state->zeros[i];"""
_FILL = """    sound[i] = x, inputs[i] = observation[i];
}
fill_dead_beams(inputs, sound, state->xs, state->ys);
for (int i = 0; i < CONTROLLER_OBSERVATIONS; i++) {
    float x = inputs[i];"""
_MEANS = """for (int mean = 0; mean < {count}; mean++) {{
    float *means = inputs + (mean + 1) * CONTROLLER_OBSERVATIONS;
    for (int i = 0; i < CONTROLLER_OBSERVATIONS; i++) {{
        float lag = (means[i] - inputs[i]) * (state->steps ? DECAYS[mean] : 0);
        means[i] = inputs[i] + (fabsf(lag) > {tiny} ? lag : 0);
    }}
}}"""
_CHOOSE = """double most = -INFINITY;
action[0] = LOW[0];
for (int i = 0; i < {count}; i++) {{
    double value = {outputs}[i];{noise}
    if (value > most) most = value, action[0] = LOW[0] + i;
}}"""
_GUMBEL = """
    uint64_t bits = draw(draw(state->key, state->steps), i) >> 32;
    value -= log(-log((bits + 0.5) / 4294967296.0)); /* This makes it a draw from the softmax. */"""


def network_source(network: "Network") -> CSource:
    inputs, width, (first, end) = network.inputs, network.shapes[0][1], network.inputs.inverse
    samples = network.discrete and network.sampling
    tables = {"OFFSET": inputs.offset, "SCALE": inputs.scale, "LOW": network.low}
    act = ["float *inputs = state->values;", "(void)reward;"]
    act += ["for (int i = 0; i < CONTROLLER_OBSERVATIONS; i++) {", "    float x = observation[i];"]
    state = f"uint64_t key, steps;\nfloat values[{width}]; /* what the first layer reads */"
    reset = f"state->key = {'first_key(seed)' if samples else 'seed'};\nstate->steps = 0;\n"
    reset += f"for (int i = 0; i < {width}; i++) state->values[i] = 0;"
    if network.stuck_after:
        state += "\nfloat levels[CONTROLLER_OBSERVATIONS], zeros[CONTROLLER_OBSERVATIONS];"
        state += "\nint32_t steady[CONTROLLER_OBSERVATIONS]; /* steps near its level */"
        reset += "\nfor (int i = 0; i < CONTROLLER_OBSERVATIONS; i++)"
        reset += "\n    state->levels[i] = state->zeros[i] = 0, state->steady[i] = 0;"
        tolerance = literal(float(network.stuck_tolerance))
        kept = "x < state->zeros[i] ? x : state->zeros[i]" if network.stuck_tolerance else "0"
        act.append(_STUCK.format(count=network.stuck_after, tolerance=tolerance, kept=kept))
    if network.lidar:
        beams = network.lidar.beams
        state += f"\nfloat xs[{beams}], ys[{beams}]; /* the point that each beam last met */"
        reset += f"\nfor (int i = 0; i < {beams}; i++) state->xs[i] = state->ys[i] = 0;"
        act.insert(2, "float sound[CONTROLLER_OBSERVATIONS];")
        act.append(_FILL)
    if first < end:
        shift = literal(float(inputs.inverse_shift))
        act.append(f"    if (i >= {first} && i < {end}) x = 1 / ((x < 0 ? 0 : x) + {shift});")
    act += ["    inputs[i] = (x - OFFSET[i]) * SCALE[i];", "}"]
    if inputs.decays:
        tables["DECAYS"] = inputs.decays
        act.append(_MEANS.format(count=len(inputs.decays), tiny=literal(TINY)))

    values = "inputs"
    for i, (weights, biases) in enumerate(network.layers(), 1):
        tables[f"LAYER_{i}"], (units, count) = (*biases, *weights.T.ravel()), weights.shape
        act.append(f"float layer_{i}[{units}];")
        act.append(f"layer(LAYER_{i}, {values}, {count}, layer_{i}, {units});")
        values = f"layer_{i}"
        if i <= len(network.hidden):
            act.append(f"squash({values}, {units});")
        if i == 1 and network.recurrent:
            act.append(
                f"for (int i = 0; i < {units}; i++) inputs[{inputs.size} + i] = {values}[i];"
            )
    if network.discrete:
        act.append(_CHOOSE.format(count=network.choices, outputs=values, noise=_GUMBEL * samples))
    else:
        tables["HIGH"] = network.high
        act.append("for (int i = 0; i < CONTROLLER_ACTIONS; i++)")
        act.append(f"    action[i] = clip({values}[i], LOW[i], HIGH[i]);")

    functions = _LAYER + _CLIP * bool(network.hidden or not network.discrete)
    functions += _TANH * bool(network.hidden) + RANDOM * samples
    functions += dead_beams.c_definitions(network.lidar) if network.lidar else ""
    return CSource(
        len(inputs.scale),
        len(network.low),
        state,
        "".join(table("float", name, numbers) for name, numbers in tables.items()) + functions,
        reset,
        "\n".join([*act, "state->steps++;"]),
        "It ignores the reward"
        + (". The seed decides its draws." if samples else " and the seed."),
    )
