"""Moves the obstacles near a policy's path, by the env's own disturbance, which leaves a way."""

import dataclasses

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.search.changes import Failure, Move, keywords_for, original_world
from gym_robust_nav.robustness.search.tester import Tester
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

STILL = {"disturbance": 0.0, "drift_every": None}
_SECONDS_A_BATCH = 0.3
_FEWEST_VARIANTS, _MOST_VARIANTS = 16, 2_048
_NEAR = 2  # An obstacle is near a path within so many robot radii, and a move, of it.
_MOVED = 1, 4, 16  # More obstacles move only if fewer broke nothing.


def own_worlds(task: Task, seeds: Array) -> list[Map]:
    if not len(seeds):
        return []
    simulation = _begin_episodes(task, seeds)
    return [original_world(simulation, env) for env in range(len(seeds))]


def with_obstacles(task: Task) -> Task | None:
    """A task may take obstacles for walls if it has no disturbance. This one's moves none."""
    movable = dataclasses.replace(task, disturbance=task.disturbance or 1e-9)
    return movable if movable.can_move() else None


def _begin_episodes(task: Task, seeds: Array) -> Simulation:
    simulation = Simulation(with_obstacles(task) or task, len(seeds))
    simulation.reset(simulation.new_observations(), None, seeds)
    return simulation


def try_moves(tester: Tester, seed: Array) -> tuple[int, list[Failure]]:
    """How many variants of one of the env's own episodes were tried, and those that failed."""
    trial, tried = tester.run(STILL, seed, trajectories=1), 0
    [world] = own_worlds(trial.task, seed)
    near = _near(tester.task, world, path := trial.trajectories[0].poses[:, :2])
    far = [shape for i, shape in enumerate(world.obstacles) if i not in near]
    movable = [world.obstacles[i] for i in near]
    arena = dataclasses.replace(world, walls=[*world.walls, *far], obstacles=movable)
    env = keywords_for(tester.task, arena) | {"displacement": tester.task.displacement}
    size = _SECONDS_A_BATCH / tester.costs.of_a_step / len(path)
    for moved in _MOVED:
        if moved > len(near) or not tester.has_budget:
            break
        seeds = tester.new_seeds(int(np.clip(size, _FEWEST_VARIANTS, _MOST_VARIANTS)))
        try:
            trial = tester.run(env | {"disturbance": moved / len(near)}, seeds)
        except ValueError:  # There is no room to move so many.
            break
        tried, failed = tried + len(seeds), seeds[tester.scores(trial) < tester.threshold]
        if len(failed):
            simulation = _begin_episodes(trial.task, failed)
            variants = simulation.scenario().variants.offsets[simulation.envs["variant"]]
            return tried, [
                Failure(world, [Move(i, to) for i, to in zip(near, each, strict=True) if to.any()])
                for each in variants.astype(float)
            ]
    return tried, []


def _near(task: Task, world: Map, path: Array) -> list[int]:
    """The obstacles that a move could bring close to a path. No other can matter at first."""
    import shapely

    line, near = shapely.MultiPoint(world.from_frame(path) if task.uses_frame else path), []
    for i, shape in enumerate(world.obstacles):
        outline = shapely.multipoints(getattr(shape, "points", [shape.centre])).convex_hull
        gap = outline.distance(line) - getattr(shape, "radius", 0)
        near += [i] * bool(gap < _NEAR * task.radius + task.displacement)
    return near
