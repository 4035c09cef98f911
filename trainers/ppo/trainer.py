"""One generation of PPO, and the choice of its champion."""

import copy
import dataclasses
import importlib.util
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gym_robust_nav import LIDAR
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.tasks.lidar import LidarNav
from trainers.env import TrainingEnv
from trainers.fitness import play_policy
from trainers.neural.dead_beams import Lidar
from trainers.neural.inputs import Inputs
from trainers.neural.network import Network
from trainers.ppo.config import PRESET_ENVS, PRESETS, PPOSettings, default_for
from trainers.trainer import Trainer

_SAMPLED_STEPS = 32  # So many random steps in each env give the scale of the inputs.
_LEAST_SPREAD = 0.2  # An input is taken to vary by at least this share of its bound.
_INVERSE_SHIFT = 0.025  # It is a share of the longest range.


class PPOTrainer(Trainer):
    """Each generation begins with a reset, so a checkpoint needs nothing of the envs."""

    name, env_id, presets, preset_envs = "ppo", LIDAR, PRESETS, PRESET_ENVS
    settings_class, individual_class = PPOSettings, Network
    held_out_episodes = 200

    def __init__(self, settings: PPOSettings, env: TrainingEnv) -> None:
        if not importlib.util.find_spec("stable_baselines3"):
            raise ValueError('PPO needs the extra "sb3": pip install stable-baselines3')
        from trainers.ppo.learner import Learner
        from trainers.ppo.vec_env import FeatureVecEnv

        super().__init__(settings, env)
        if settings.initial_action and env.action_space.shape != (len(settings.initial_action),):
            raise ValueError(f"initial_action does not fit the actions {env.action_space}")
        self._envs = env.vector_env(settings.envs)
        spaces = env.observation_space, env.action_space
        self._best = Network.for_spaces(*spaces, settings.hidden, inputs=self._scaled_inputs())
        if stuck_after := settings.stuck_after:
            self._best = dataclasses.replace(
                self._best, stuck_after=stuck_after, lidar=self._lidar()
            )
        self._best_return = -math.inf
        self._vec_env = FeatureVecEnv(self._envs, self._best, settings.action_repeat)
        self._learner = Learner(settings, self._vec_env)
        self._validation = env.evaluator(settings.validation_episodes, 1, Purpose.VALIDATION)

    def step(self, generation: int, generator: np.random.Generator) -> dict[str, float]:
        settings, env = self.settings, self._vec_env
        steps_an_update = settings.rollout_steps * settings.action_repeat
        updates = settings.updates or math.ceil(self.env.step_limit / steps_an_update)
        rate = settings.learning_rate * (1 - generation / settings.generations)
        env.episode_seeds = derive_seeds(Purpose.TRAINING, env.num_envs, settings.seed, generation)
        statistics = self._learner.learn(updates, rate, generator)
        self.env.stepped += updates * steps_an_update * env.num_envs
        metrics = {"return/mean": env.returns.mean()}
        if self.env.task and self.env.task.has_target:
            metrics["success/mean"] = env.successes.mean()
        return metrics | {f"ppo/{name}": value for name, value in statistics.items()}

    def champion(self) -> Network:
        """The best in validation so far. A `Discrete` action is tried both sampled and greedy."""
        latest = self._best.with_parameters(self._learner.actor())
        for sampling in {False, latest.discrete}:
            network = dataclasses.replace(latest, sampling=sampling)
            mean = float(self._validation.run(network.controller())["score"].mean())
            if mean >= self._best_return:
                self._best, self._best_return = network, mean
        return self._best

    def state(self) -> dict[str, Any]:
        best = {"best": self._best.to_dict(), "best_return": np.float64(self._best_return)}
        return self._learner.arrays() | best

    def restore(self, state: Mapping[str, Any]) -> None:
        own = self.state()
        if state.keys() != own.keys():
            raise ValueError("it does not hold the state of PPO with the run's settings")
        for name in own.keys() - {"best"}:
            stored = np.asarray(state[name])
            if (stored.shape, stored.dtype) != (own[name].shape, own[name].dtype):
                raise ValueError(f"its array {name} does not match the run's settings")
            if not np.isfinite(stored).all():
                raise ValueError(f"its array {name} is not finite")
        best = Network.from_dict(state["best"])
        if (best.shapes, best.interface) != (self._best.shapes, self._best.interface):
            raise ValueError("its best network does not match the run's settings")
        self._best, self._best_return = best, float(state["best_return"])
        self._vec_env.use_inputs_of(best)
        self._learner.load(state)

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        is_plain = env.task and env.observation_space == env.task.observation_space()
        return PRESETS[name] or default_for(env.task if is_plain else None)

    def _lidar(self) -> Lidar:
        task, space = self.env.task, self.env.observation_space
        if not (isinstance(task, LidarNav) and space == task.observation_space()):
            raise ValueError("stuck_after needs the lidar task, and its own observation")
        return Lidar.of(task)

    def _scaled_inputs(self) -> Inputs:
        """Each has a mean of 0 and a standard deviation of at most 1 under random actions."""
        settings, envs, space = self.settings, self._envs, self.env.observation_space
        inverse = self.env.ray_values() if settings.inverse_ranges else (0, 0)
        bounded = Inputs.for_space(space, inverse, _INVERSE_SHIFT)
        seeds = derive_seeds(Purpose.TRAINING, envs.num_envs, settings.seed)
        play_policy(envs, sampler := _Sampler(envs.action_space), seeds, _SAMPLED_STEPS)
        seen = bounded.features(np.concatenate(sampler.observations)).astype(float)
        return dataclasses.replace(
            bounded,
            offset=seen.mean(axis=0) / bounded.scale,
            scale=bounded.scale / np.maximum(seen.std(axis=0), _LEAST_SPREAD),
            decays=tuple(1 - 1 / span for span in settings.memory),
        )


class _Sampler:
    """A policy that acts at random, and keeps what it sees."""

    def __init__(self, actions: Any) -> None:
        self._actions = copy.deepcopy(actions)
        self.observations: list[Array] = []

    def reset(self, seeds: Array) -> None:
        self._actions.seed(int(seeds[0]))

    def act(self, observations: Array, rewards: Array) -> Any:
        self.observations.append(np.array(observations))
        return self._actions.sample()
