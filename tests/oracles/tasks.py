"""Both tasks' rules, in plain Python."""

import math

NAVIGATION_RADIUS = 5.0
SIGHT = 32.0
TURN = math.pi / 8
RAY_ANGLES = [0, TURN, -TURN, 2 * TURN, -2 * TURN]

KHEPERA_RADIUS = 27.5
SENSORS = [  # forward, left, degrees
    (9.5, 23, 90),
    (18, 17.5, 45),
    (24.5, 5.5, 0),
    (24.5, -5.5, 0),
    (18, -17.5, -45),
    (9.5, -23, -90),
    (-23, -9.5, 180),
    (-23, 9.5, 180),
]
SENSOR_RANGES = {"simulator": (25, 50), "measured": (22, 44)}


def wrapped(angle):
    return (angle + math.pi) % (2 * math.pi) - math.pi


def navigation_aim(pose, action):
    """The pose that an action leads to, if nothing is in the way."""
    x, y, heading = pose
    if action == 0:
        return x + math.cos(heading), y + math.sin(heading), heading
    return x, y, heading + {1: TURN, 2: -TURN, 3: 0}[action]


def distance_left(pose, target):
    distance = math.dist(pose[:2], target)
    return 0.0 if distance <= 5 else distance


def target_senses(pose, world):
    x, y, heading = pose
    bearing = math.atan2(world.target[1] - y, world.target[0] - x) - heading
    distance = math.dist((x, y), world.target) / math.hypot(*world.size)
    return [distance, math.cos(bearing), math.sin(bearing)]


def navigation_rays(solids, pose):
    """The least and the most that each ray can read."""
    x, y, heading = pose
    rays = [solids.ray(x, y, heading + angle, SIGHT, NAVIGATION_RADIUS) for angle in RAY_ANGLES]
    return [least / SIGHT for least, _ in rays], [most / SIGHT for _, most in rays]


def wheel_speeds(action):
    return [10 * min(max(float(speed), -1), 1) for speed in action]


def khepera_aim(pose, action):
    """The pose that an action leads to, with no noise and nothing in the way."""
    left, right = wheel_speeds(action)
    heading, stride = pose[2] + (right - left) / 100, (left + right) / 4
    return pose[0] + stride * math.cos(heading), pose[1] + stride * math.sin(heading), heading


def khepera_reward(action, observation, blocked):
    left, right = wheel_speeds(action)
    beside_wall = 100 < 1023 * float(max(observation)) < 1000 and not blocked
    return (right + left) / 20 * (1 - math.sqrt(abs(right - left) / 20)) * beside_wall


def khepera_v1_reward(action, observation, blocked):
    left, right = wheel_speeds(action)
    if left + right < 0:
        return (left + right) / 20
    counts = round(1023 * float(max(observation)))
    return khepera_reward(action, [0.5], blocked) if 100 < counts < 1000 else 0


def khepera_readings(solids, pose, model="simulator"):
    """The least and the most that each sensor can read, with no noise."""
    near, far = SENSOR_RANGES[model]
    x, y, heading = pose
    cos, sin = math.cos(heading), math.sin(heading)
    least, most = [], []
    for forward, left, degrees in SENSORS:
        origin = x + forward * cos - left * sin, y + forward * sin + left * cos
        distances = solids.ray(*origin, heading + math.radians(degrees), far)
        for readings, distance in zip((most, least), distances, strict=True):
            readings.append(min((far - distance) / (far - near), 1) ** 2)
    return least, most
