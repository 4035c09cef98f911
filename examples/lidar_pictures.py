"""Draws the pictures of docs/lidar.md: the scripted driver in each kind of generated world.

python examples/lidar_pictures.py
"""

import gymnasium as gym
from PIL import Image

from gym_robust_nav.tasks.lidar.baseline import ScriptedDriver

ROOMS = {
    "robot": {"radius": 0.17, "max_speed": 0.5, "max_range": 5},
    "people": 6,
    "target_distance": (6, 9),
    "faults": [{"kind": "stuck", "sensor": list(range(18, 36)), "value": 1}],
}
THICKET = {"robot": "jackal"}

for name, settings, seed, steps in ("rooms", ROOMS, 1, 90), ("thicket", THICKET, 0, 64):
    env = gym.make("LidarNav-v0", render_mode="rgb_array", map=name, beams=180, **settings)
    driver = ScriptedDriver(beams=180, **settings)
    observation, _ = env.reset(seed=seed)
    for _ in range(steps):
        observation, *_ = env.step(driver.act(observation[None])[0])
    picture = Image.fromarray(env.render()).quantize()
    picture.save(f"lidar-{name}.png", optimize=True)
