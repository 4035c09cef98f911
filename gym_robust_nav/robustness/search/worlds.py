"""Finds solvable worlds in which a policy fails, and shrinks their moves of obstacles."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.generated import added_capsules, as_shapes
from gym_robust_nav.maps.shapes import Shape
from gym_robust_nav.robustness.search.tester import Tester
from gym_robust_nav.robustness.suites import without_own_map
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

MOST_WORLDS = 8
_SAMPLED = 16  # So many of the env's own episodes give the worlds to change.
_BATCHES = 40  # A batch of variants has about this part of the budget.
_MOST_VARIANTS = 2_048
_SHRUNK_A_BATCH = 3
_NEAR = 2  # An obstacle is near a path within so many robot radii, and a move, of it.
_MOVED = 1, 4, 16  # More obstacles move only if fewer broke nothing.
_HALVINGS = 4
_REPEATS = 3  # While a world is shrunk, each try has so many episodes.


def episode_world(task: Task, seed: int, pinned: bool = True) -> tuple[Map, Array]:
    """The world that a seed begins in, before its disturbance, and each obstacle's move in that.

    Shapes that the task generated become obstacles, except those that it moves itself. A world with
    any, or a `pinned` one, has the episode's start and target.
    """
    # A task may take obstacles for walls if it has no disturbance at all. This one moves none.
    movable = dataclasses.replace(task, disturbance=task.disturbance or 1e-9)
    simulation = Simulation(movable if movable.can_move() else task)
    simulation.reset(simulation.new_observations(), None, [seed])
    geometry, before = simulation.geometry(0), simulation.original_offsets(0)
    world, robot = simulation.scenario().map.with_offsets(before), simulation.robot(0)
    if (shapes := as_shapes(added_capsules(geometry)[0])) or pinned:
        world = dataclasses.replace(
            world,
            obstacles=[*world.obstacles, *shapes],
            start=(robot.x, robot.y, math.atan2(robot.sin, robot.cos)),
            target=(robot.target_x, robot.target_y),
        )
    moves = (geometry.variants.offsets[geometry.variant] - before).reshape(-1, 2)
    return world, np.vstack([moves, np.zeros((len(shapes), 2))])


def keywords_for(task: Task, world: Any) -> dict[str, Any]:
    """Those of an env whose episodes all begin in this world, as it is."""
    places = {name: None for name in ("start", "target") if name in task.__dataclass_fields__}
    return without_own_map(type(task)) | places | {"map": world, "disturbance": 0.0}


def search_worlds(tester: Tester) -> str:
    """It returns what was tried."""
    tried = failed = 0
    seen: set[Any] = set()
    for count, failures in failing_worlds(tester):
        tried, failed = tried + count, failed + len(failures)
        for arena, task, seed in failures[:_SHRUNK_A_BATCH]:
            if len(seen) < MOST_WORLDS:
                world, moves = episode_world(task, seed)
                _keep(tester, *_with_far_obstacles(world, moves, arena or world), seen)
        if len(seen) >= MOST_WORLDS:
            break
    return f"{tried:,} solvable worlds, of which {failed:,} failed in their one episode."


def failing_worlds(tester: Tester) -> Iterator[tuple[int, list[tuple[Map | None, Task, int]]]]:
    """For each batch: its size, and each failure's whole world if it is a variant, task and seed.

    Only an obstacle near the policy's path can matter at first, so no other is moved. The env's
    own disturbance moves them, and always leaves a way to the target.
    """
    still = {"disturbance": 0.0, "drift_every": None}
    steps_a_batch = (tester.allowed - tester.spent) / tester.cost_of_a_step / _BATCHES
    while tester.has_budget:
        trial = tester.run(still, seeds := tester.new_seeds(_SAMPLED))
        count, lost = 1 if trial.repeats else _SAMPLED, tester.scores(trial) < tester.threshold
        own = seeds[:count][lost[:count]].tolist()
        yield count, [(None, trial.task, seed) for seed in own]
        # The slowest arrival is the likeliest to have been a near thing.
        slowest = np.where(lost, 0, trial.outcomes["steps"]).argmax()
        world = episode_world(trial.task, int(seeds[slowest]))[0]
        if lost.any() or not world.obstacles:  # Failures that common need no moves.
            if trial.repeats:
                return
            continue
        path = tester.run(still, seeds[[slowest]], trajectories=1).trajectories[0].poses[:, :2]
        size = int(np.clip(steps_a_batch / len(path), _SAMPLED, _MOST_VARIANTS))
        near = _near(tester.task, world, path)
        for moved in _MOVED:
            if moved > len(near.obstacles) or not tester.has_budget:
                break
            env = keywords_for(tester.task, near) | {"displacement": tester.task.displacement}
            env["disturbance"] = moved / len(near.obstacles)
            try:
                trial = tester.run(env, seeds := tester.new_seeds(size))
            except ValueError:  # There is no room to move so many.
                break
            failed = seeds[tester.scores(trial) < tester.threshold].tolist()
            yield size, [(world, trial.task, seed) for seed in failed]
            if failed:
                break


def _near(task: Task, world: Map, path: Array) -> Map:
    """The world with walls in place of the obstacles that are far from a path."""
    import shapely

    line = shapely.MultiPoint(world.from_frame(path) if task.uses_frame else path)
    near: list[Shape] = []
    far: list[Shape] = []
    for shape in world.obstacles:
        outline = shapely.multipoints(getattr(shape, "points", [shape.centre])).convex_hull
        gap = outline.distance(line) - getattr(shape, "radius", 0)
        (near if gap < _NEAR * task.radius + task.displacement else far).append(shape)
    return dataclasses.replace(world, walls=[*world.walls, *far], obstacles=near)


def _with_far_obstacles(near: Map, moves: Array, world: Map) -> tuple[Map, Array]:
    """The whole world, with a row of moves for each of its obstacles."""
    by_shape = dict(zip(near.obstacles, moves, strict=True))
    return world, np.array([by_shape.get(each, (0, 0)) for each in world.obstacles]).reshape(-1, 2)


def _keep(tester: Tester, world: Map, moves: Array, seen: set[Any]) -> None:
    """Shrink a failure, and confirm it unless the same obstacles have been blamed before."""
    moves = _shrink(tester, world, moves)
    moved, lengths = np.flatnonzero(moves.any(axis=1)), np.hypot(*moves.T)
    if (key := (world.start, world.target, *moved)) in seen:
        return
    if len(moved) == 1:
        x, y = (world.to_frame if tester.task.uses_frame else np.asarray)(
            world.obstacles[moved[0]].centre
        )
        change = f"the obstacle at ({x:.4g}, {y:.4g}) moved by {lengths.max():.3g}"
    elif len(moved):
        change = f"{len(moved)} obstacles moved by up to {lengths.max():.3g}"
    else:
        change = "the env's own, with nothing moved"
    env = keywords_for(tester.task, world.with_offsets(moves))
    with contextlib.suppress(ValueError):  # Rounding can close a gap that was only just open.
        if tester.confirm("world", f"world {len(seen) + 1}: {change}", lengths.sum(), env):
            seen.add(key)


def _shrink(tester: Tester, world: Map, moves: Array) -> Array:
    """Undo runs of moves, from long runs to single ones, and then shorten the rest by bisection."""

    def fails(tried: Array) -> bool:
        env = keywords_for(tester.task, world.with_offsets(tried))
        with contextlib.suppress(ValueError):  # The env refuses a world that has no way through.
            if tester.has_budget:
                trial = tester.run(env, tester.new_seeds(_REPEATS))
                return bool((tester.scores(trial) < tester.threshold).all())
        return False

    def scaled(which: Any, factor: float) -> Array:
        changed = moves.copy()
        changed[which] *= factor
        return changed

    run = int(moves.any(axis=1).sum())
    while run > 1:
        run, moved = -(-run // 2), np.flatnonzero(moves.any(axis=1))
        for first in range(0, len(moved), run):
            if fails(fewer := scaled(moved[first : first + run], 0)):
                moves = fewer
    for obstacle in np.flatnonzero(moves.any(axis=1)):
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if fails(scaled(obstacle, middle)) else (middle, high)
        moves = scaled(obstacle, high)
    return moves
