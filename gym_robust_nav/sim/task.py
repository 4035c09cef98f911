"""What a task must define. In a kernel, the class of `rules` selects the task's own version."""

from typing import Any

from gym_robust_nav.jit import Array, Function, Record, specialise
from gym_robust_nav.sim import khepera, navigation, rng
from gym_robust_nav.sim.crowd import Crowd
from gym_robust_nav.sim.state import Move, Pose, State

_TASKS = (navigation, khepera)


def _per_task(generic: Function) -> Function:
    specialise(generic, {task.Rules: getattr(task, generic.__name__) for task in _TASKS})
    return generic


@_per_task
def action_at(rules: Any, actions: Array, robot: int) -> Any:
    """One robot's action, from a batch."""
    raise NotImplementedError


@_per_task
def action_from(rules: Any, numbers: Array) -> Any:
    """An action, from a float32 for each of its parts."""
    raise NotImplementedError


@_per_task
def is_valid(rules: Any, action: Any) -> bool:
    raise NotImplementedError


@_per_task
def face(rules: Any, robot: Record, heading: float) -> None:
    """Point a robot that has just been put in place."""
    raise NotImplementedError


@_per_task
def draw_start(rules: Any, state: State, robot: Record, key: rng.Key) -> Pose:
    """A random pose in the robot's world, or `NOWHERE`."""
    raise NotImplementedError


@_per_task
def aim(rules: Any, state: State, index: int, robot: Record, action: Any) -> Move:
    """Turn the robot, and say where it tries to go."""
    raise NotImplementedError


@_per_task
def settle(rules: Any, robot: Record, move: Move, blocked: bool) -> float:
    """Note what came of the move, and return its reward."""
    raise NotImplementedError


@_per_task
def sense(
    rules: Any, state: State, robot: Record, crowd: Crowd | None, observations: Array, at: int
) -> bool:
    """Write the true observation to `observations[at]`, and say whether the reward counts."""
    raise NotImplementedError


@_per_task
def flag(rules: Any, robot: Record) -> bool:
    """The task's one entry in `info`."""
    raise NotImplementedError
