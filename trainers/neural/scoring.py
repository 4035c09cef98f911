"""Scores batches of parameter vectors, which is all that an optimiser asks of a problem."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import seed_word
from gym_robust_nav.settings import thread_count, whole_number
from gym_robust_nav.task import find_task
from trainers.env import TrainingEnv
from trainers.fitness import CompiledEvaluator
from trainers.neural.network import Network


class Scores(NamedTuple):
    returns: Array  # [network, seed]
    poses: Array  # [network, seed, (x, y, heading)], as each episode ends


def score(
    network: Network,
    parameters: npt.ArrayLike,
    env_id: str,
    *,
    seeds: Sequence[int] | Array = (0,),
    max_episode_steps: int | None = None,
    threads: int | None = None,
    **keywords: Any,
) -> Scores:
    """Play `network` with each row of `parameters`, in the episode `reset(seed=s)` of each seed.

    `env_id` is that of a task, and `keywords` are the env's. By default it uses every core.
    """
    if np.array(seeds, object).ndim != 1 or not len(seeds):
        raise ValueError(f"seeds must list one or more seeds, such as range(8), not {seeds!r}")
    if max_episode_steps is not None:
        whole_number("max_episode_steps", max_episode_steps, 1, 1_000_000)
    env = TrainingEnv(find_task(env_id).env_id, keywords, max_episode_steps, thread_count(threads))
    own, needed = network.interface, env.interface
    if (own.sensors, len(own.idle), own.discrete) != (
        needed.sensors,
        len(needed.idle),
        needed.discrete,
    ) or (own.discrete and not all(int(n) in env.action_space for n in network.low + network.high)):
        raise ValueError(
            f"the network does not fit {env_id}, which has {needed.sensors} inputs and the actions "
            f"{env.action_space}: make it with Network.for_spaces"
        )
    controller = network.controller(parameters)
    evaluator = env.evaluator(len(seeds), len(controller.genomes))
    assert isinstance(evaluator, CompiledEvaluator)
    evaluator.begin(np.array([*map(seed_word, seeds)], np.uint64))
    episodes = evaluator.run(controller)
    return Scores(episodes["score"].copy(), evaluator.poses(episodes))
