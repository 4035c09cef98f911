"""A differential-drive robot with a planar lidar drives to a goal. Units are metres and seconds."""

from gym_robust_nav.tasks.lidar.config import LidarNav

__all__ = ["LidarNav"]
