"""Fits a policy's keywords to the world that it is tested in, so that the test tests something."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from gym_robust_nav.task import Task
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.scenario import Stage, can_move, has_clutter
from gym_robust_nav._native import Array

_STARTS_COMPARED = 32


def fit_config(
    kind: type[Task], own: Mapping[str, Any], given: Mapping[str, Any]
) -> Task:
    """The given keywords over a policy's own, less those of its own that no longer apply."""
    own = dict(own)

    def without(*names: str) -> Task:
        for name in names:
            own.pop(name, None)
        return kind.from_dict({**own, **given})

    config = without()
    if config.map != "field":
        config = without("size")
    if not has_clutter(config):
        config = without("layout", "gap")
    if not can_move(config):
        config = without("disturbance", "displacement", "drift_every")
    return config


def moving_something(config: Task) -> Task:
    """The config, with a disturbance that would round to no obstacle raised to one obstacle."""
    share = config.usual_disturbance if config.disturbance is None else config.disturbance
    movable = len(Stage(config, 1).map.obstacles) if share else 0
    if movable and not round(share * movable):
        return dataclasses.replace(config, disturbance=1 / movable)
    return config


def starts_alike(config: Task, seeds: Array) -> bool:
    """Whether episodes with these seeds begin with the same world, faults and observation."""
    if config.layout is None or any(fault.is_random for fault in config.faults):
        return False
    seeds = seeds[:_STARTS_COMPARED]
    simulation = Simulation(config, len(seeds))
    if simulation.stage.moved_by(config.disturbance):
        return False
    observations = simulation.new_observations()
    simulation.reset(observations, None, seeds)
    return bool((observations == observations[0]).all())
