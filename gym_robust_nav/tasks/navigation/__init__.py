"""A disc with 16 headings crosses a cluttered field to a target."""

from gym_robust_nav.tasks.navigation.config import Navigation

__all__ = ["Navigation"]
