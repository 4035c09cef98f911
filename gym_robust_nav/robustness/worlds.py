"""Fits a policy's keywords to the world that it is tested in, so that the test tests something."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from gym_robust_nav._native import Array
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

_STARTS_COMPARED = 32


def fit_task(kind: type[Task], own: Mapping[str, Any], given: Mapping[str, Any]) -> Task:
    """The given keywords over a policy's own, less those of its own that no longer apply."""
    own = dict(own)

    def without(*names: str) -> Task:
        for name in names:
            own.pop(name, None)
        return kind.from_dict({**own, **given})

    task = without()
    if task.map != "field":
        task = without("size")
    if not task.has_clutter():
        task = without("layout", "gap")
    if not task.can_move():
        task = without("disturbance", "displacement", "drift_every")
    return task


def moving_something(task: Task) -> Task:
    """The task, with a disturbance that would round to no obstacle raised to one obstacle."""
    share = task.usual_disturbance if task.disturbance is None else task.disturbance
    counts = [len(Scenario(task, source, 1).map.obstacles) for source in task.maps if share]
    if (movable := min(counts, default=0)) and not round(share * movable):
        return dataclasses.replace(task, disturbance=1 / movable)
    return task


def starts_alike(task: Task, seeds: Array) -> bool:
    """Whether episodes with these seeds begin with the same world, faults and observation."""
    varies = task.layout is None or task.generate is not None or len(task.maps) > 1
    if varies or any(fault.is_random for fault in task.faults):
        return False
    seeds = seeds[:_STARTS_COMPARED]
    simulation = Simulation(task, len(seeds))
    observations = simulation.new_observations()
    simulation.reset(observations, None, seeds)
    return not simulation.envs["moved"].any() and bool((observations == observations[0]).all())
