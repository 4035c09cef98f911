"""What a task must define. In a kernel, the class of `rules` selects the task's own version."""

from typing import Any

from gym_robust_nav.jit import Array, Function, Record, specialise
from gym_robust_nav.sim import khepera, navigation, rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.simd.squads import Squad
from gym_robust_nav.sim.simd.vectors import Mask
from gym_robust_nav.sim.state import Pose, State

_TASKS = (navigation, khepera)


def _per_task(generic: Function) -> Function:
    specialise(generic, {task.Rules: getattr(task, generic.__name__) for task in _TASKS})
    return generic


@_per_task
def are_valid(rules: Any, actions: Array, first: int) -> Mask:
    """Of eight actions. Those past the end are."""
    raise NotImplementedError


@_per_task
def face(rules: Any, robot: Record, heading: float) -> None:
    """Point a robot that has just been put in place."""
    raise NotImplementedError


@_per_task
def draw_start(rules: Any, state: State, world: int, key: rng.Key) -> Pose:
    """A random pose in a world, or `NOWHERE`."""
    raise NotImplementedError


@_per_task
def steer(rules: Any, state: State, first: int, robots: Squad, actions: Array) -> None:
    """Turn the robots, and set their stride. Those that rest stay as they are."""
    raise NotImplementedError


@_per_task
def settle(rules: Any, robots: Squad, blocked: Mask) -> None:
    """Note what came of the moves."""
    raise NotImplementedError


@_per_task
def sense(
    rules: Any,
    state: State,
    first: int,
    last: int,
    places: Array | None,
    lengths: Array,
    observations: Array,
) -> None:
    """Write what the `stepping` robots truly observe, and what their steps pay."""
    raise NotImplementedError


@_per_task
def has_rays(rules: Any) -> bool:
    raise NotImplementedError


@_per_task
def rays_of(rules: Any, robot: Record) -> Rays:
    raise NotImplementedError


@_per_task
def flag(rules: Any, robots: Squad) -> Mask:
    """The task's one entry in `info`."""
    raise NotImplementedError
