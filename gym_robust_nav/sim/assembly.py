"""Builds what the kernels take from a task: first its lasting arrays, and then the whole state."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav._native.memory import aligned_zeros
from gym_robust_nav._native.packed import Packed
from gym_robust_nav._native.records import RecordView, new_batches
from gym_robust_nav.faults.base import Channels, Signal
from gym_robust_nav.faults.injector import Injector, channels_of
from gym_robust_nav.geometry import hops, sweeps
from gym_robust_nav.geometry.fans import cast_fans
from gym_robust_nav.geometry.neighbour_lists import NeighbourLists
from gym_robust_nav.geometry.rays import Rays, cast_rays
from gym_robust_nav.geometry.robots import Worlds
from gym_robust_nav.sim.actions import ActionFormat
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.state import ENV, ROBOT, TRAIL_POINTS, Commands, Functions, Sensors, State
from gym_robust_nav.task import Scan, Task

MAX_INFO_KEYS = 6


class Arrays(NamedTuple):
    """The fields of `State` that last for a simulation's whole life, and that a copy takes."""

    envs: Array
    robots: Array
    commands: Commands
    lists: NeighbourLists | None
    sensors: Sensors | None
    without_robots: Array | None
    places: Array
    true_observations: Array
    trails: Array


def new_arrays(
    task: Task, envs: int, robots: int, actions: ActionFormat, trails: bool, fault_info: bool
) -> Arrays:
    size, rays, blocks = envs * robots, task.rays(), task.neighbour_blocks()
    sensors = _new_sensors(rays, size) if rays else None
    ranges, values = sensors.groups[0].size if sensors else 0, task.observation_space().shape[0]
    arrays = Arrays(
        envs=np.zeros(envs, ENV),
        robots=_new_robots(task, size),
        commands=actions.new_commands(),
        lists=NeighbourLists.empty(size, blocks) if blocks else None,
        sensors=sensors,
        without_robots=np.zeros((size, ranges), np.float32) if robots > 1 else None,
        places=np.zeros((envs, 2 * robots, 2)),
        true_observations=np.zeros((size if fault_info else 0, values), np.float32),
        trails=np.zeros((size, TRAIL_POINTS if trails else 0, 2), np.float32),
    )
    _try_in_python(task, arrays)
    return arrays


def new_state(
    task: Task, arrays: Arrays, scenarios: list[Scenario], injector: Injector, step_limit: int
) -> State:
    """It holds addresses, so a copy of the simulation makes its own."""
    worlds = Worlds(
        maps=Packed([(each.scene, each.variants) for each in scenarios]),
        several_maps=True if len(scenarios) > 1 else None,
        body=task.body(),
        rounding=max(each.scene.rounding for each in scenarios),
    )
    sensors = arrays.sensors and _complete_sensors(arrays.sensors, injector.acts_on(Signal.RAYS))
    return State(
        task=_functions_of(type(task), task.rays()),
        params=task.params(),
        step_limit=step_limit,
        robots_per_env=len(scenarios[0].setup.starts),
        displacement=task.displacement,
        drift_every=task.drift_every,
        worlds=worlds,
        faults=injector.table,
        **arrays._replace(sensors=sensors)._asdict(),
    )


def channels_by_signal(task: Task) -> dict[Signal, Channels]:
    """What faults can act on."""
    channels = {
        Signal.OBSERVATION: channels_of(task.observation_space())._replace(sensors=task.sensors()),
        Signal.ACTION: channels_of(task.action_space(), task.idle_action),
    }
    if task.has_wheels:
        channels[Signal.WHEELS] = _unbounded(2, idle=1, first=0)
    if rays := task.rays():
        channels[Signal.RAYS] = _unbounded(np.size(rays.angles), idle=0, first=task.first_ray)
    return channels


def _unbounded(count: int, idle: float, first: int) -> Channels:
    most = np.full(count, math.inf)
    return Channels(-most, most, np.full(count, idle), range(first, first + count), first)


def _new_robots(task: Task, count: int) -> Array:
    if taken := task.robot_fields.keys() & ROBOT.keys():
        raise ValueError(f"every robot has a field {taken.pop()!r}: give the task's another name")
    # numba takes a record for any other that it begins with, so the shared fields come last.
    robots = new_batches({**task.robot_fields, **ROBOT}, count)
    robots["done"] = True
    return robots


def _new_sensors(rays: Rays, robots: int) -> Sensors:
    table, no_angles = rays.table(), np.zeros((2, 0, 0), np.float32)
    _, groups, _, width = table.rows.shape
    ranges = aligned_zeros((robots, groups, width), np.float32)
    return Sensors(table, table, no_angles, ranges, np.zeros((0, 0), np.float32))


def _complete_sensors(sensors: Sensors, can_turn: bool) -> Sensors:
    """Copies do not keep two arrays over the same memory, so `ranges` is made here."""
    robots, rays = len(sensors.groups), sensors.rays
    if can_turn:
        angles = np.zeros((2, robots, rays.count), np.float32)
        sensors = sensors._replace(misaligned=rays.for_each(robots), angles=angles)
    return sensors._replace(ranges=sensors.groups.reshape(robots, -1))


def _functions_of(task: type[Task], rays: Rays | None) -> Functions:
    return Functions(
        task.steer,
        task.after_move,
        task.animate,
        task.observe,
        task.reward,
        task.info,
        hops.test_hops if task.hops else sweeps.test_sweeps,
        hops.hops_meet if task.hops else sweeps.sweeps_meet,
        cast_fans if rays and rays.fan else cast_rays,
    )


def _try_in_python(task: Task, arrays: Arrays) -> None:
    """Kernels check no bounds, so a wrong index or name in a task's functions is caught here."""
    own, params, robot = type(task), task.params(), RecordView(_new_robots(task, 1), 0)
    ranges = np.ones(arrays.sensors.rays.count if arrays.sensors else 0, np.float32)
    observation = np.zeros(task.observation_space().shape, np.float32)
    for name, arguments in {
        "steer": [arrays.commands.like],
        "after_move": [],
        "observe": [Scan(ranges, ranges), observation],
        "reward": [observation],
    }.items():
        try:
            with np.errstate(all="ignore"):
                if getattr(own, name)(params, robot, *arguments) is None and name == "reward":
                    raise TypeError("it returns no number")
        except (IndexError, AttributeError, NameError, TypeError) as error:
            raise ValueError(f"{own.__name__}.{name} fails: {error}") from error
        except (ArithmeticError, ValueError):
            pass  # This robot is all zeros, as no real one is.
    if not len(own.info(params, robot)) == len(task.info_keys) <= MAX_INFO_KEYS:
        raise ValueError(
            f"{own.__name__}.info must give a bool for each of up to {MAX_INFO_KEYS} info_keys"
        )
