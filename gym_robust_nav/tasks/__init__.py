"""The built-in tasks, one to a folder, and the names that a user's own task is made from."""

from gym_robust_nav.geometry.rays import Rays
from gym_robust_nav.geometry.robots import Body
from gym_robust_nav.geometry.world import (
    add_box,
    add_disc,
    free_place,
    gap,
    is_inside_solid,
    move_disc,
    set_heading,
)
from gym_robust_nav.settings import setting
from gym_robust_nav.task import Task, register_task

__all__ = [
    "Body",
    "Rays",
    "Task",
    "add_box",
    "add_disc",
    "free_place",
    "gap",
    "is_inside_solid",
    "move_disc",
    "register_task",
    "set_heading",
    "setting",
]
