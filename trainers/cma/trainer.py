"""One generation of CMA-ES. The champion is the mean of the leading search."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.cma.config import ROBUST, CMASettings
from trainers.cma.mirror import shared_genes
from trainers.cma.scoring import Scoring, accident
from trainers.cma.search import Searches
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.khepera import WallTest, has_walls, training_env, without_unfit
from trainers.neural.inputs import Inputs
from trainers.neural.network import Network
from trainers.trainer import Trainer

_LARGEST_WEIGHT = 100.0  # Where only ratios of weights matter, they would otherwise overflow.
_HELD_OUT_ACCIDENTS = 1_000


class CMATrainer(Trainer):
    name, settings_class, individual_class = "cma", CMASettings, Network
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"robust": {}}

    def __init__(self, settings: CMASettings, env: TrainingEnv) -> None:
        if settings.sampling and not env.interface.discrete:
            raise ValueError(f"sampling needs Discrete actions, not {env.action_space}")
        super().__init__(settings, env)
        self._scoring = Scoring(settings, training_env(settings, env))
        spaces, inputs = (env.observation_space, env.action_space), _inputs(settings, env)
        network = Network.for_spaces(
            *spaces, [settings.units], settings.recurrent, inputs, settings.sampling
        )
        self._network = dataclasses.replace(
            network, stuck_after=settings.stuck_after, stuck_tolerance=settings.stuck_tolerance
        )
        self._genes = shared_genes(network) if settings.mirror else np.arange(network.size)
        self._searches = Searches(int(self._genes.max()) + 1, settings)
        broken = [accident(settings)] * _HELD_OUT_ACCIDENTS if settings.accidents else []
        held_out = [Setup()] * self.held_out_episodes + broken
        self._held_out = env.evaluator(held_out, 1, Purpose.HELD_OUT)
        self._walls = WallTest(env, self.held_out_episodes) if has_walls(env) else None

    def step(self, generation: int, generator: np.random.Generator) -> dict[str, float]:
        halvings = (generation // self.settings.warm_up).bit_length()
        samples = self._searches.ask(generator, max(1, self.settings.starts >> halvings))
        networks = self._network.controller(self._weights(np.concatenate(samples)))
        leader = self.champion().controller()
        fitness = self._scoring.fitness(networks, leader, generation, generator)
        self._searches.tell(samples, fitness.reshape(len(samples), -1))
        return {
            "fitness/best": fitness.max(),
            "fitness/mean": fitness.mean(),
            "population/spread": samples.std(axis=1).mean(),
        }

    def champion(self) -> Network:
        return self._network.with_parameters(self._weights(self._searches.mean))

    def held_out(self, champion: Network) -> dict[str, float]:
        controller = champion.controller()
        healthy, broken = np.split(self._held_out.run(controller)[0], [self.held_out_episodes])
        scores = {"return": healthy["score"].mean()}
        if len(broken):
            scores["return_with_accident"] = broken["score"].mean()
        if self.env.task and self.env.task.has_target:
            scores["success_rate"] = healthy["success"].mean()
        if self._walls:
            scores["reward_per_step"] = healthy["score"].sum() / healthy["steps"].sum()
            seeds = derive_seeds(Purpose.HELD_OUT, self.held_out_episodes, self.settings.seed)
            scores["wall_covered"] = self._walls.covered(controller, np.zeros(1, int), seeds).item()
        return scores

    def state(self) -> dict[str, Any]:
        return self._searches.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        if _layout(state) != _layout(self.state()):
            raise ValueError("its arrays do not match the run's settings")
        if not all(np.isfinite(each).all() for each in state.values()) or min(state["sigma"]) <= 0:
            raise ValueError("its distribution is not finite, or has no spread")
        self._searches.restore(state)

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        if env.task and env.observation_space == env.task.observation_space():
            return without_unfit(ROBUST.get(env.task.family, {}), env)
        return {}

    def _weights(self, samples: Array) -> Array:
        return samples[..., self._genes].clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)


def _inputs(settings: CMASettings, env: TrainingEnv) -> Inputs:
    inverse = env.ray_values() if settings.inverse_ranges else (0, 0)
    decays = tuple(1 - 1 / span for span in settings.memory)
    inputs = Inputs.for_space(env.observation_space, inverse, decays=decays)
    return dataclasses.replace(inputs, scale=tuple(settings.input_gain * s for s in inputs.scale))


def _layout(state: Mapping[str, Any]) -> dict[str, Any]:
    return {name: (np.shape(each), getattr(each, "dtype", "")) for name, each in state.items()}
