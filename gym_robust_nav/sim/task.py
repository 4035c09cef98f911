"""What a task must define. In a kernel, the class of `rules` selects the task's own version."""

from typing import Any

from gym_robust_nav.jit import Array, Function, Record, specialise
from gym_robust_nav.sim import khepera, navigation, rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd
from gym_robust_nav.sim.scene import Scene
from gym_robust_nav.sim.state import Pose, State

_TASKS = (navigation, khepera)


def _per_task(generic: Function) -> Function:
    specialise(generic, {task.Rules: getattr(task, generic.__name__) for task in _TASKS})
    return generic


@_per_task
def action_at(rules: Any, actions: Array, robot: int) -> Any:
    """One robot's action, from a batch."""
    raise NotImplementedError


@_per_task
def is_valid(rules: Any, action: Any) -> bool:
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
def aim(rules: Any, state: State, index: int, robot: Record, action: Any) -> None:
    """Turn the robot, and set its aim, stride and pay."""
    raise NotImplementedError


@_per_task
def collides(rules: Any, state: State, index: int, robot: Record) -> bool:
    """Whether the robot, at its aim, would overlap a wall or an obstacle."""
    raise NotImplementedError


@_per_task
def settle(rules: Any, robot: Record, blocked: bool) -> float:
    """Note what came of the move, and return its reward."""
    raise NotImplementedError


@_per_task
def sense(
    rules: Any,
    state: State,
    index: int,
    robot: Record,
    crowd: Crowd | None,
    observations: Array,
) -> bool:
    """Write the true observation to `observations[index]`, and say whether the reward counts."""
    raise NotImplementedError


@_per_task
def rays_of(rules: Any, scene: Scene, robot: Record) -> Rays:
    raise NotImplementedError


@_per_task
def flag(rules: Any, robot: Record) -> bool:
    """The task's one entry in `info`."""
    raise NotImplementedError
