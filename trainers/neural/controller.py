"""Runs networks. Units come in blocks of eight, which LLVM turns into vector instructions."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, float32, inline, routine, uint64
from gym_robust_nav._native.memory import aligned_zeros, on_stack
from gym_robust_nav.sim.controller import Agent, Controller
from trainers.neural import dead_beams
from trainers.neural.inputs import TINY, Inputs

BLOCK = 8
TANH_LIMIT = 4.97  # `_tanh` reaches 1 where half of its argument is this.
# These are the coefficients of its two polynomials, from the lowest power up.
TANH_P = tuple(np.array([135135, 17325, 378, 1], np.float32))
TANH_Q = tuple(np.array([135135, 62370, 3150, 28], np.float32))
_new_block = on_stack((BLOCK,), np.float32)


class _Params(NamedTuple):
    offset: Array
    scale: Array
    inverse: tuple[np.uint64, np.uint64]
    inverse_shift: np.float32
    decays: Array
    stuck_after: np.float32
    stuck_tolerance: np.float32
    lidar: dead_beams.Geometry  # It has no beams if none are to be filled in.
    # An agent's memory holds the features, the recurrent units' last values, each block, and then
    # what `dead_beams.fill` and `_subtract_zeros` keep.
    blocks: Array  # uint64 [block, (first, end)]: the part of the memory that it reads
    hidden_blocks: np.uint64
    first_unit: np.uint64
    recurrent_units: np.uint64
    low: Array
    high: Array
    choices: int
    sampling: bool


def network_controller(
    inputs: Inputs,
    layers: list[tuple[Array, Array]],
    bounds: tuple[tuple[float, ...], tuple[float, ...]],
    choices: int,
    sampling: bool,
    stuck_after: int,
    stuck_tolerance: float,
    lidar: dead_beams.Lidar | None,
) -> Controller:
    """`layers` has the weights [network, unit, input] and the biases [network, unit] of each."""
    rows, blocks = [], []
    first, end = 0, layers[0][0].shape[2]
    for weights, biases in layers:
        networks, units, width = weights.shape
        count = -(-units // BLOCK)
        padded = np.zeros((networks, count * BLOCK, 1 + width), np.float32)
        padded[:, :units, 0], padded[:, :units, 1:] = biases, weights
        by_block = padded.reshape(networks, count, BLOCK, 1 + width).swapaxes(2, 3)
        rows.append(by_block.reshape(networks, count * (1 + width) * BLOCK))
        blocks += [(first, first + width)] * count
        first, end = end, end + count * BLOCK
    genomes = aligned_zeros((networks, sum(part.shape[1] for part in rows)), np.float32)
    np.concatenate(rows, axis=1, out=genomes)
    params = _Params(
        np.array(inputs.offset, np.float32),
        np.array(inputs.scale, np.float32),
        (uint64(inputs.inverse[0]), uint64(inputs.inverse[1])),
        float32(inputs.inverse_shift),
        np.array(inputs.decays, np.float32),
        float32(stuck_after),
        float32(stuck_tolerance),
        (lidar or dead_beams.Lidar(0, 0, 0, 0, 0)).geometry(),
        np.array(blocks, np.uint64),
        uint64(len(blocks) - count),
        uint64(blocks[0][1]),
        uint64(blocks[0][1] - inputs.size),
        np.array(bounds[0], np.float32),
        np.array(bounds[1], np.float32),
        choices,
        sampling,
    )
    size = end + len(inputs.scale) * (dead_beams.MEMORY * bool(lidar) + 4 * bool(stuck_after))
    return Controller(_act, genomes, params, memory_size=size, state_fields={"steps": "i8"})


@inline
def _act(agent: Agent, observation: Array, reward: float, action: Array) -> None:
    params, memory = agent.params, agent.memory
    observe(params, observation, memory, agent.state.steps == 0)
    row, unit = uint64(0), params.first_unit
    for block in range(uint64(len(params.blocks))):
        first, end = params.blocks[block, 0], params.blocks[block, 1]
        _run_block(agent.genome, row, memory, first, end, unit, block < params.hidden_blocks)
        row, unit = row + (end - first + uint64(1)) * uint64(BLOCK), unit + uint64(BLOCK)
    for i in range(params.recurrent_units):
        memory[params.first_unit - params.recurrent_units + i] = memory[params.first_unit + i]
    outputs = params.first_unit + params.hidden_blocks * uint64(BLOCK)
    if params.choices:
        key = rng.draw(agent.state.key, agent.state.steps)
        action[0] = params.low[0] + _choose(memory[outputs:], params.choices, params.sampling, key)
    else:
        for i in range(uint64(len(params.low))):
            action[i] = min(max(memory[outputs + i], params.low[i]), params.high[i])
    agent.state.steps += 1


@inline
def observe(params: _Params, observation: Array, memory: Array, fresh: bool) -> None:
    """Put the features at the start of an agent's memory, which is 0 as an episode begins."""
    seen = observation
    if params.stuck_after:
        _subtract_zeros(params, observation, memory)
        seen = memory[len(memory) - len(params.scale) :]
    if len(params.lidar.cos):
        filled = memory[params.first_unit + uint64(len(params.blocks) * BLOCK) :]
        dead_beams.fill(params.lidar, observation, seen, filled)
        seen = filled
    _update_features(params, seen, memory, fresh)


@inline
def _subtract_zeros(params: _Params, observation: Array, memory: Array) -> None:
    """The memory ends with each value's level, its steps near that, its zero, and the result."""
    count = uint64(len(params.scale))
    result = uint64(len(memory)) - count
    zeros, steps, levels = result - count, result - uint64(2) * count, result - uint64(3) * count
    for i in range(count):
        value, level = observation[i], memory[levels + i]
        steady = abs(value - level) <= params.stuck_tolerance
        stayed = memory[steps + i] + float32(1) if steady else float32(0)
        kept = min(value, memory[zeros + i]) if params.stuck_tolerance else float32(0)
        zero = value if stayed >= params.stuck_after else kept
        memory[levels + i], memory[steps + i] = level if steady else value, stayed
        memory[zeros + i], memory[result + i] = zero, value - zero


@inline
def _update_features(params: _Params, observation: Array, features: Array, fresh: bool) -> None:
    """This is `Inputs.features`, for one agent."""
    count = uint64(len(params.scale))
    for i in range(count):
        features[i] = (observation[i] - params.offset[i]) * params.scale[i]
    for i in range(params.inverse[0], params.inverse[1]):
        inverse = float32(1) / (max(observation[i], float32(0)) + params.inverse_shift)
        features[i] = (inverse - params.offset[i]) * params.scale[i]
    for mean in range(uint64(len(params.decays))):
        decay, first = float32(0) if fresh else params.decays[mean], (mean + uint64(1)) * count
        for i in range(count):
            lag = (features[first + i] - features[i]) * decay
            features[first + i] = features[i] + (lag if abs(lag) > TINY else float32(0))


@inline
def _run_block(
    genome: Array, row: int, memory: Array, first: int, end: int, unit: int, squashed: bool
) -> None:
    """From `row` on, the genome has the block's biases, and then its weights for each input."""
    sums = _new_block()
    for i in range(uint64(BLOCK)):
        sums[i] = genome[row + i]
    for source in range(first, end):
        row += uint64(BLOCK)
        for i in range(uint64(BLOCK)):
            sums[i] += genome[row + i] * memory[source]
    if squashed:
        for i in range(uint64(BLOCK)):
            sums[i] = _tanh(sums[i])
    for i in range(uint64(BLOCK)):
        memory[unit + i] = sums[i]


@inline
def _tanh(x: float) -> float:
    """Exact to 3e-7. Lambert's continued fraction gives p / q = tanh(x / 2), which is doubled."""
    half = min(max(x * float32(0.5), float32(-TANH_LIMIT)), float32(TANH_LIMIT))
    s = half * half
    p = half * (TANH_P[0] + s * (TANH_P[1] + s * (TANH_P[2] + s * TANH_P[3])))
    q = TANH_Q[0] + s * (TANH_Q[1] + s * (TANH_Q[2] + s * TANH_Q[3]))
    return (p + p) * q / (p * p + q * q)  # type: ignore[no-any-return]


@routine
def _choose(outputs: Array, choices: int, sampling: bool, key: rng.Key) -> int:
    """The largest output. With Gumbel noise on each, that is a draw from their softmax."""
    best, most = 0, -math.inf
    for choice in range(choices):
        value = np.float64(outputs[choice])
        if sampling:
            value -= math.log(-math.log(rng.uniform(rng.draw(key, choice)) + 2.0**-33))
        if value > most:
            best, most = choice, value
    return best
