"""Builds a simulation's `State` from its task."""

import math

import numpy as np

from gym_robust_nav._native.memory import aligned_zeros
from gym_robust_nav._native.packed import Packed
from gym_robust_nav._native.records import RecordView, new_batches
from gym_robust_nav.faults.base import Channels, Signal
from gym_robust_nav.faults.injector import Injector, channels_of
from gym_robust_nav.geometry import hops, sweeps
from gym_robust_nav.geometry.fans import cast_fans
from gym_robust_nav.geometry.neighbour_lists import NeighbourLists
from gym_robust_nav.geometry.rays import cast_rays
from gym_robust_nav.geometry.robots import Worlds
from gym_robust_nav.sim.actions import ActionFormat
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.state import ENV, ROBOT, TRAIL_POINTS, Functions, Sensors, State
from gym_robust_nav.task import Scan, Task

MAX_INFO_KEYS = 6
_LATER = None  # `completed` fills in what cannot be copied.


def new_state(
    task: Task, envs: int, robots: int, actions: ActionFormat, trails: bool, fault_info: bool
) -> State:
    """The arrays that last for a simulation's whole life."""
    if taken := task.robot_fields.keys() & ROBOT.keys():
        raise ValueError(f"every robot has a field {taken.pop()!r}: give the task's another name")
    size, rays, sensors, without_robots = envs * robots, task.rays(), None, None
    if rays is not None:
        table = rays.table()
        groups = aligned_zeros((size, *table.rows.shape[1::2]), np.float32)
        sensors = Sensors(table, table, np.zeros((2, 0, 0), np.float32), groups, groups[:, 0])
    if robots > 1:
        without_robots = np.zeros((size, sensors.groups[0].size if sensors else 0), np.float32)
    # numba takes a record for any other that it begins with, so the shared fields come last.
    batches = new_batches({**task.robot_fields, **ROBOT}, size)
    batches["done"] = True
    room, values = task.neighbour_blocks(), task.observation_space().shape[0]
    state = State(
        _LATER, _LATER, _LATER, robots, task.displacement, task.drift_every, _LATER,  # type: ignore[arg-type]
        NeighbourLists.empty(size, room) if room else None,
        sensors, without_robots, _LATER, actions.new_commands(), np.zeros(envs, ENV), batches,  # type: ignore[arg-type]
        np.zeros((envs, 2 * robots, 2)),
        np.zeros((size if fault_info else 0, values), np.float32),
        np.zeros((size, TRAIL_POINTS if trails else 0, 2), np.float32),
    )  # fmt: skip
    _try_in_python(task, state)
    return state


def completed(
    state: State, task: Task, scenarios: list[Scenario], injector: Injector, step_limit: int
) -> State:
    own, sensors = type(task), state.sensors
    tests = (
        (hops.test_hops, hops.hops_meet) if task.hops else (sweeps.test_sweeps, sweeps.sweeps_meet)
    )
    functions = own.steer, own.after_move, own.animate, own.observe, own.reward, own.info
    worlds = Worlds(
        Packed([(each.scene, each.variants) for each in scenarios]),
        True if len(scenarios) > 1 else None,
        task.body(),
        max(each.scene.rounding for each in scenarios),
    )
    if sensors is not None:
        size, rays = len(sensors.groups), sensors.rays
        sensors = sensors._replace(ranges=sensors.groups.reshape(size, -1))
        if injector.acts_on(Signal.RAYS):
            angles = np.zeros((2, size, rays.count), np.float32)
            sensors = sensors._replace(misaligned=rays.for_each(size), angles=angles)
    return state._replace(
        task=Functions(*functions, *tests, cast_fans if sensors and sensors.rays.fan else cast_rays),
        params=task.params(),
        step_limit=step_limit,
        worlds=worlds,
        sensors=sensors,
        faults=injector.table,
    )


def channels_by_signal(task: Task) -> dict[Signal, Channels]:
    """What faults can act on."""
    channels = {
        Signal.OBSERVATION: channels_of(task.observation_space())._replace(sensors=task.sensors()),
        Signal.ACTION: channels_of(task.action_space(), task.idle_action),
    }
    if task.has_wheels:
        channels[Signal.WHEELS] = Channels(
            np.full(2, -math.inf), np.full(2, math.inf), np.ones(2), range(2)
        )
    if (rays := task.rays()) is not None:
        most, first = np.full(np.size(rays.angles), math.inf), task.first_ray
        channels[Signal.RAYS] = Channels(
            -most, most, np.zeros(len(most)), range(first, first + len(most)), first
        )
    return channels


def _try_in_python(task: Task, state: State) -> None:
    """Kernels check no bounds, so a wrong index or name in a task's functions is caught here."""
    own, params = type(task), task.params()
    robot = RecordView(new_batches({**task.robot_fields, **ROBOT}, 1), 0)
    ranges = np.ones(state.sensors.rays.count if state.sensors else 0, np.float32)
    observation = np.zeros(task.observation_space().shape, np.float32)
    for name, arguments in {
        "steer": [state.commands.like],
        "after_move": [],
        "observe": [Scan(ranges, ranges), observation],
        "reward": [observation],
    }.items():
        try:
            with np.errstate(all="ignore"):
                getattr(own, name)(params, robot, *arguments)
        except (IndexError, AttributeError) as error:
            raise ValueError(f"{own.__name__}.{name} fails: {error}") from error
        except (ArithmeticError, ValueError):
            pass  # This robot is all zeros, as no real one is.
    if not len(own.info(params, robot)) == len(task.info_keys) <= MAX_INFO_KEYS:
        raise ValueError(
            f"{own.__name__}.info must give a bool for each of up to {MAX_INFO_KEYS} info_keys"
        )
