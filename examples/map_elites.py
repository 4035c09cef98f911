"""MAP-Elites with pyribs: for each place in the arena, the best wall follower that ends there.

It needs `pip install ribs`, and draws map_elites.png.
"""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

import trainers

ENV_ID, KEYWORDS = "gym_robust_nav:KheperaWallFollow-v1", {"start": "fixed", "noise": 0}


def main(iterations=200):
    env = gym.make(ENV_ID, **KEYWORDS)
    env.reset(seed=0)
    network = trainers.Network.for_spaces(env.observation_space, env.action_space, recurrent=True)
    ranges = [(0, length) for length in env.unwrapped.world.size]
    archive = GridArchive(solution_dim=network.size, dims=(40, 40), ranges=ranges, seed=0)
    first = np.random.default_rng(0).normal(0, 0.7, (256, network.size))
    emitter = IsoLineEmitter(
        archive, initial_solutions=first, iso_sigma=0.1, batch_size=256, seed=0
    )
    scheduler = Scheduler(archive, [emitter])

    for _ in range(iterations):
        returns, poses = trainers.score(network, scheduler.ask(), ENV_ID, seeds=[0], **KEYWORDS)
        scheduler.tell(returns[:, 0], poses[:, 0, :2])

    best = np.full(archive.dims, np.nan)
    best.flat[archive.data("index")] = archive.data("objective")
    image = plt.imshow(best.T, origin="lower", extent=np.ravel(ranges), vmin=0)
    plt.colorbar(image, label="return", extend="min")
    plt.gca().set(
        title="The best return, by where the robot ends", xlabel="x (mm)", ylabel="y (mm)"
    )
    plt.savefig("map_elites.png", dpi=100, bbox_inches="tight")
    plt.close()
    return archive


if __name__ == "__main__":
    print(f"{len(main()):,} cells are filled: see map_elites.png")
