"""Begins an episode: draws a map and a variant of it, and puts the robots there."""

import math
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, inline, int64, kernel, routine
from gym_robust_nav._native.packed import Packed, count_packed, unpack
from gym_robust_nav._native.records import clear_record
from gym_robust_nav.faults.kernels import draw_faults
from gym_robust_nav.geometry.capsules import FAR
from gym_robust_nav.geometry.clutter import Clutter, lay_out
from gym_robust_nav.geometry.crowds import meets_others, robot_at
from gym_robust_nav.geometry.links import Reachability
from gym_robust_nav.geometry.perturb import perturb
from gym_robust_nav.geometry.queries import robot_fits
from gym_robust_nav.geometry.reachability import are_connected, is_reachable
from gym_robust_nav.geometry.robots import forget_surroundings
from gym_robust_nav.geometry.scene import FIRST_ENV, HOME, copy_variant
from gym_robust_nav.geometry.world import World, set_heading
from gym_robust_nav.sim.state import State

VARIANTS_TRIED = 1_000
_STARTS_TRIED = 2_000
X, Y, HEADING, TARGET_X, TARGET_Y = range(5)
WHOLE_ENV = -1
# What `reset_env` returns, unless it is the number of a robot that found no place.
SUCCEEDED, NO_LAYOUT, NO_VARIANT = -1, -2, -3


class Setup(NamedTuple):
    """How episodes begin in one map. Each thread has its own, since the searches need room."""

    starts: Array  # float64 [robot, (X, Y, HEADING, TARGET_X, TARGET_Y)]: NaN is left to chance
    keep_out: Array  # float64 [point, xy]: no obstacle moves onto a robot at one of these
    usual_disturbance: float
    search: Reachability | None  # Every variant leaves a way between its two ends.
    any_search: Reachability | None  # It is given unless all other pairs of ends are connected.
    clutter: Clutter | None  # It is given if each episode has a layout of its own.


class Resetting(NamedTuple):
    state: State
    generate: Any
    begin: Any
    scenes: Packed  # If some robot needs a floor of its own, it has a `Scene` [map, robot].
    setups: Packed  # It has a `Setup` for each map.


@kernel
def reset_env(packed: Packed, thread: int, index: int, robot: int, rank: int) -> int:
    """Begin the episode that an env's seed and count stand at.

    Given a robot in place of `WHOLE_ENV`, only that one starts again, with the draws of `rank`.
    """
    job = unpack(packed, thread)
    state, env, size = job.state, job.state.envs[index], job.state.robots_per_env
    if robot == WHOLE_ENV:
        chance = rng.stream_key(env.seed, env.episode, rng.MAP, 0)
        env.map, env.clock = rng.between(chance, 0, count_packed(job.setups) - 1), 0
    setup, (scene, variants) = unpack(job.setups, env.map), unpack(state.worlds.maps, env.map)
    if robot == WHOLE_ENV:
        original = _lay_out(state, setup, setup.clutter, index)
        if original == NO_LAYOUT or not _vary(
            state, setup, setup.search, job.generate, index, original
        ):
            return NO_LAYOUT if original == NO_LAYOUT else NO_VARIANT
        for i in range(size):
            robot_at(state.robots, index * size + i).x = FAR
    for by_chance in False, True:  # Those whose start is given go first.
        for i in range(size) if robot == WHOLE_ENV else range(robot, robot + 1):
            if math.isnan(setup.starts[i, X]) == by_chance:
                own = unpack(job.scenes, env.map * size + i) if count_packed(job.scenes) else scene
                if not _start(
                    job, setup, World(own, variants, env.variant), index, i, max(i, rank)
                ):
                    return i
    return SUCCEEDED


@inline
def _lay_out(state: State, setup: Setup, clutter: Clutter | None, index: int) -> int:
    """Returns the variant that this episode's is to be made from."""
    if clutter is None:
        return HOME
    env, original = state.envs[index], FIRST_ENV + len(state.envs) + index
    scene, variants = unpack(state.worlds.maps, env.map)
    # Episodes count down from -1, so that no seed repeats a numbered layout.
    failure = lay_out(scene, variants, original, clutter, setup.search, env.seed, -1 - env.episode)
    return NO_LAYOUT if failure else original


@inline
def _vary(
    state: State,
    setup: Setup,
    search: Reachability | None,
    generate: Any,
    index: int,
    original: int,
) -> bool:
    env = state.envs[index]
    scene, variants = unpack(state.worlds.maps, env.map)
    disturbance = setup.usual_disturbance if math.isnan(env.disturbance) else env.disturbance
    env.moved, env.variant = np.rint(disturbance * len(scene.bodies)), FIRST_ENV + index
    if env.moved == 0 and original == HOME and generate is None:
        env.variant = HOME
        return True
    key = rng.stream_key(env.seed, env.episode, rng.WORLD, 0)
    shapes_key = rng.stream_key(env.seed, env.episode, rng.SHAPES, 0)
    for attempt in range(VARIANTS_TRIED):
        copy_variant(variants, int64(original), env.variant)
        moves = env.moved, state.displacement, setup.keep_out, rng.draw(key, attempt)
        usable = perturb(scene, variants, env.variant, *moves)
        if search is not None and env.moved:
            usable = usable and is_reachable(scene, variants, env.variant, search)
        world, chance = World(scene, variants, env.variant), rng.draw(shapes_key, attempt)
        if usable and _generate(generate, state.params, world, setup.keep_out, chance):
            return True
    return False


@inline
def _generate(generate: Any, params: Any, world: World, keep_out: Array, key: rng.Key) -> bool:
    if generate is None:
        return True
    usable = generate(params, world, world.variants.shapes.memory[world.variant], key)  # type: ignore[union-attr]
    for i in range(len(keep_out)):
        usable = usable and robot_fits(*world[:], keep_out[i, 0], keep_out[i, 1])
    return bool(usable)


@routine
def _start(job: Resetting, setup: Setup, world: World, index: int, member: int, rank: int) -> bool:
    """Put robot number `member` of an env in its world. `rank` picks its random streams."""
    state, env, given = job.state, job.state.envs[index], setup.starts[member]
    number, size = index * state.robots_per_env + member, state.robots_per_env
    robot = robot_at(state.robots, number)
    key = rng.stream_key(env.seed, env.episode, rng.START, rank)
    for attempt in range(_STARTS_TRIED):
        clear_record(robot)
        forget_surroundings(robot)
        robot.map, robot.variant, robot.left_gain, robot.right_gain = env.map, env.variant, 1, 1
        robot.x, robot.y = given[X], given[Y]
        robot.target_x, robot.target_y = given[TARGET_X], given[TARGET_Y]
        set_heading(robot, given[HEADING])
        robot.key = rng.stream_key(env.seed, env.episode, rng.NOISE, rank)
        if not job.begin(state.params, robot, world, rng.draw(key, attempt)):
            break
        apart = 2 * state.worlds.body.radius + state.worlds.rounding
        crowded = size > 1 and meets_others(state.robots, size, member, apart)
        if not crowded and _has_way(world, setup.search, setup.any_search, robot):
            robot.active = True
            draw_faults(
                state.faults, number, rng.stream_key(env.seed, env.episode, rng.FAULTS, rank)
            )
            return True
        if given[X] == robot.x and (crowded or given[TARGET_X] == robot.target_x):
            break
    robot.done = True
    return False


@inline
def _has_way(
    world: World, search: Reachability | None, room: Reachability | None, robot: Record
) -> bool:
    if room is None:
        return True
    start, target = (robot.x, robot.y), (robot.target_x, robot.target_y)
    if search is not None and start == search.start and target == search.target:
        return True
    return are_connected(*world[:], room, start, target)
