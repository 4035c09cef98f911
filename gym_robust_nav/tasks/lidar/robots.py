"""The robots that `LidarNav-v0` knows, and how a user describes another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gym_robust_nav.geometry.robots import Body
from gym_robust_nav.settings import Settings, setting, unknown_name


@dataclass(frozen=True, kw_only=True)
class Robot(Settings):
    """Its defaults are those of the TurtleBot3 Burger, but it has no default body."""

    radius: float | None = setting(None, "Of a round body.", 0.01, 5)
    length: float | None = setting(None, "Of a rectangular body, from front to back.", 0.02, 10)
    width: float | None = setting(None, "Of a rectangular body, from side to side.", 0.02, 10)
    track: float | None = setting(
        None, "The distance between the wheels, for faults. By default, the body's width.", 0.01, 10
    )
    max_speed: float = setting(0.22, "In m/s, ahead or back.", 0.001, 100)
    max_turn_rate: float = setting(2.84, "In rad/s.", 0.001, 100)
    acceleration: float = setting(2.5, "In m/s².", 0.001, 1_000_000)
    turn_acceleration: float = setting(3.2, "In rad/s².", 0.001, 1_000_000)
    fov: float = setting(math.tau, "The lidar's field of view, in radians.", 0.01, 6.2832)
    min_range: float = setting(0.12, "Anything nearer reads as this.", 0, 10)
    max_range: float = setting(3.5, "Anything farther reads as this.", 0.05, 100)
    lidar_offset: float = setting(0.0, "How far ahead of the centre the lidar is.", -5, 5)
    lidar_noise: float = setting(0.01, "The standard deviation of a range.", 0, 10)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [size is not None for size in (self.radius, self.length, self.width)]
        if given not in ([True, False, False], [False, True, True]):
            raise ValueError("give either a radius, or a length and a width, in metres")
        if abs(self.lidar_offset) > (self.body.half_length or self.body.radius):
            raise ValueError(
                f"lidar_offset={self.lidar_offset:g} m puts the lidar outside the body"
            )

    @property
    def body(self) -> Body:
        if self.radius is not None:
            return Body.disc(self.radius)
        return Body.rectangle(self.length or 0, self.width or 0)


ROBOTS = {
    "turtlebot3": Robot(radius=0.105, track=0.16),
    # Its controller allows 20 m/s² and 25 rad/s², but this model has no inertia or skid to stop it.
    "jackal": Robot(
        length=0.46,
        width=0.42,
        track=0.376,
        max_speed=2.0,
        max_turn_rate=4.0,
        acceleration=4.0,
        turn_acceleration=10.0,
        fov=1.5 * math.pi,
        min_range=0.0,
        max_range=5.0,
        lidar_offset=0.055,
        lidar_noise=0.0,
    ),
}


def read_robot(given: Any) -> Robot:
    """From a name, or from a dict of the fields of `Robot`."""
    if isinstance(given, Mapping):
        try:
            return Robot.from_dict(given)
        except ValueError as error:
            raise ValueError(f"robot: {error}") from None
    if not isinstance(given, str) or given not in ROBOTS:
        raise ValueError(unknown_name("robot", given, [*ROBOTS, "a dict"]))
    return ROBOTS[given]
