"""One generation of CMA-ES. The champion is the mean of the leading search."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.cma.accidents import mean_returns
from trainers.cma.config import ROBUST, CMASettings
from trainers.cma.search import Searches
from trainers.env import TrainingEnv
from trainers.gnp.scoring import accidents, healthy
from trainers.gnp.walls import WallTest, has_walls
from trainers.neural.inputs import Inputs
from trainers.neural.network import Network
from trainers.trainer import Trainer

_LARGEST_WEIGHT = 100.0  # Where only ratios of weights matter, they would otherwise overflow.


class CMATrainer(Trainer):
    name, settings_class, individual_class = "cma", CMASettings, Network
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"robust": {}}

    def __init__(self, settings: CMASettings, env: TrainingEnv) -> None:
        if settings.sampling and not env.interface.discrete:
            raise ValueError(f"sampling needs Discrete actions, not {env.action_space}")
        super().__init__(settings, env)
        spaces, inputs = (env.observation_space, env.action_space), _inputs(settings, env)
        self._network = Network.for_spaces(
            *spaces, [settings.units], settings.recurrent, inputs, settings.sampling
        )
        self._searches = Searches(self._network.size, settings)
        self._schedule = (
            accidents(env, settings.episodes) if settings.accidents else healthy(settings.episodes)
        )
        self._losses = np.zeros(len(self._schedule.cycle) - 1)
        self._training = env.evaluator(self._schedule.setups, settings.population * settings.starts)
        held_out = self._schedule.cycle * self.held_out_episodes
        self._held_out = env.evaluator(held_out, 1, Purpose.HELD_OUT)
        self._walls = WallTest(env, self.held_out_episodes) if has_walls(env) else None

    def step(self, generation: int, generator: np.random.Generator) -> dict[str, float]:
        halvings = (generation // self.settings.warm_up).bit_length()
        samples = self._searches.ask(generator, max(1, self.settings.starts >> halvings))
        networks = self._network.controller(_weights(np.concatenate(samples)))
        self._training.draw(generation)
        if self.settings.accidents:
            episodes = self.settings.episodes
            fitness = mean_returns(self._training, networks, episodes, self._losses, generator)
        else:
            fitness = self._training.run(networks)["score"].mean(axis=1)
        self._searches.tell(samples, fitness.reshape(len(samples), -1))
        return {
            "fitness/best": fitness.max(),
            "fitness/mean": fitness.mean(),
            "population/spread": samples.std(axis=1).mean(),
        }

    def champion(self) -> Network:
        return self._network.with_parameters(_weights(self._searches.mean))

    def held_out(self, champion: Network) -> dict[str, float]:
        controller = champion.controller()
        results = self._held_out.run(controller).reshape(-1, len(self._schedule.cycle))
        rates = results["score"].sum(axis=0) / results["steps"].sum(axis=0)
        scores = {"return": results["score"][:, 0].mean()}
        if self.env.task and self.env.task.has_target:
            scores["success_rate"] = results["success"][:, 0].mean()
        if self._walls or self.settings.accidents:
            scores["reward_per_step"] = rates[0]
        if self._walls:
            seeds = derive_seeds(Purpose.HELD_OUT, self.held_out_episodes, self.settings.seed)
            scores["wall_covered"] = self._walls.covered(controller, np.zeros(1, int), seeds).item()
        return scores | ({"worst_dead_sensor": rates[1:].min()} if self.settings.accidents else {})

    def state(self) -> dict[str, Any]:
        return self._searches.state() | {"losses": self._losses}

    def restore(self, state: Mapping[str, Any]) -> None:
        if _layout(state) != _layout(self.state()):
            raise ValueError("its arrays do not match the run's settings")
        if not all(np.isfinite(each).all() for each in state.values()) or min(state["sigma"]) <= 0:
            raise ValueError("its distribution is not finite, or has no spread")
        self._searches.restore(state)
        self._losses = state["losses"].copy()

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        if env.task and env.observation_space == env.task.observation_space():
            return ROBUST.get(env.task.family, {})
        return {}


def _inputs(settings: CMASettings, env: TrainingEnv) -> Inputs:
    inverse = env.ray_values() if settings.inverse_ranges else (0, 0)
    inputs = Inputs.for_space(env.observation_space, inverse)
    return dataclasses.replace(inputs, scale=tuple(settings.input_gain * s for s in inputs.scale))


def _weights(samples: Array) -> Array:
    return samples.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)


def _layout(state: Mapping[str, Any]) -> dict[str, Any]:
    return {name: (np.shape(each), getattr(each, "dtype", "")) for name, each in state.items()}
