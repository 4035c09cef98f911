"""A model of Stable-Baselines3 as a `Policy`, which acts as it did in training."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gym_robust_nav._native import Array

_STEPS_A_DRAW = 64  # each episode's generator is asked for this many steps' numbers at once


class SB3Policy:
    """Applies the model's `VecNormalize`, and draws each episode's actions from its own seed.

    Args:
        model: A model such as PPO, A2C, DQN, SAC or TD3. It may be recurrent.
        exploring: Whether to sample the actions. By default they are sampled if the model has
            learned probabilities of discrete actions, and are otherwise greedy.
        normalize: A `VecNormalize`, a file that its `save` wrote, or False if the model takes raw
            observations. By default, the one round the model's env.
    """

    def __init__(self, model: Any, exploring: bool | None = None, normalize: Any = None) -> None:
        self.name, self._model = type(model).__name__, model
        self.training_steps = model.num_timesteps
        self._normalizer = _find_normalizer(model, normalize)
        self._actor = getattr(model.policy, "actor", model.policy)
        stochastic = hasattr(self._actor, "action_dist")
        if exploring is None:
            exploring = stochastic and isinstance(model.action_space, spaces.Discrete)
        if exploring and not (stochastic or hasattr(model, "exploration_rate")):
            raise ValueError(f"a {self.name} model has only greedy actions, so it cannot explore")
        self._exploring = exploring
        self.note = "Its actions are sampled." if exploring else "Its actions are greedy."
        if self._normalizer:
            self.note += " Its observations pass through its VecNormalize."

    def reset(self, seeds: Array) -> None:
        self._generators = [np.random.default_rng(int(seed)) for seed in seeds]
        self._drawn: list[Array] = []
        self._memory = None

    def act(self, observations: Array, rewards: Array) -> Array:
        if self._normalizer:
            observations = self._normalizer.normalize_obs(observations)
        greedy, self._memory = self._model.predict(observations, self._memory, deterministic=True)
        return self._explore(greedy) if self._exploring else np.asarray(greedy)

    def _explore(self, greedy: Array) -> Array:
        """The model's own sampling shares one generator among all episodes, so it is redone."""
        import torch

        model, space = self._model, self._model.action_space
        if hasattr(model, "exploration_rate"):  # epsilon-greedy, as in DQN
            chance, pick = self._uniforms(2).T
            return np.where(chance < model.exploration_rate, (pick * space.n).astype(int), greedy)
        distribution = self._actor.action_dist.distribution  # `predict` has just set it
        if isinstance(space, spaces.Discrete):
            edges = distribution.probs.cumsum(1)[:, :-1].cpu().numpy()
            return np.asarray((self._uniforms(1) >= edges).sum(axis=1))
        quantiles = torch.as_tensor(self._uniforms(space.shape[0]), device=model.device)
        actions = distribution.icdf(quantiles).cpu().numpy()
        if model.policy.squash_output:
            return np.asarray(model.policy.unscale_action(np.tanh(actions)))
        return np.asarray(actions.clip(space.low, space.high))

    def _uniforms(self, count: int) -> Array:
        """The next numbers from 0 to 1 of each episode, [episode, count]."""
        if not self._drawn:
            blocks = [generator.random((_STEPS_A_DRAW, count)) for generator in self._generators]
            self._drawn = list(np.stack(blocks, axis=1))
        return self._drawn.pop()


def is_sb3_model(given: Any) -> bool:
    return hasattr(given, "get_vec_normalize_env")


def load_model(path: str | os.PathLike[str]) -> Any:
    """A zip of any of Stable-Baselines3's algorithms. Loading it runs code that it holds."""
    try:
        from stable_baselines3 import DQN, PPO, SAC, TD3
        from stable_baselines3.common.save_util import load_from_zip_file
    except ImportError:
        raise ValueError(f'{path} needs the extra "sb3": pip install stable-baselines3') from None
    try:
        policy_class = load_from_zip_file(path, device="cpu")[0]["policy_class"]
        for algorithm in PPO, DQN, SAC, TD3:  # A2C has PPO's policy, and DDPG has TD3's
            if issubclass(policy_class, algorithm.policy_aliases["MlpPolicy"]):
                return algorithm.load(path, device="cpu", buffer_size=1)
    except Exception as error:  # its loader has no error type of its own
        raise ValueError(f"{path} is not a model of Stable-Baselines3: {error!r}") from None
    raise ValueError(f"{path} has a {policy_class.__name__}: load it, and give it as module:object")


def _find_normalizer(model: Any, given: Any) -> Any:
    """The `VecNormalize` that observations must pass through, or None."""
    if given is False:
        return None
    if isinstance(given, str | os.PathLike):
        given = _load_normalizer(Path(given))
    normalizer = model.get_vec_normalize_env() if given is None else given
    if normalizer is None and _saw_normalized_observations(model):
        raise ValueError(
            f"this {type(model).__name__} model was trained under VecNormalize, whose statistics "
            "it does not hold. Save them with env.save('stats.pkl'), and give the policy as "
            "model.zip,stats.pkl or as SB3Policy(model, normalize='stats.pkl'). If only rewards "
            "were normalized, give normalize=False"
        )
    return normalizer if normalizer is not None and normalizer.norm_obs else None


def _saw_normalized_observations(model: Any) -> bool:
    """A model keeps its last observations, and normalized ones lie outside their space."""
    if model._last_original_obs is None:
        return False
    if model._last_obs is None:  # loading with an env forgets them
        return not hasattr(model, "replay_buffer")  # off-policy models always keep the originals
    space = model.observation_space
    return bool(((model._last_obs < space.low) | (model._last_obs > space.high)).any())


def _load_normalizer(path: Path) -> Any:
    from stable_baselines3.common.vec_env import VecNormalize

    data = path.read_bytes()
    try:
        found = pickle.loads(data)
    except Exception as error:  # unpickling can raise anything
        raise ValueError(f"{path} is not a saved VecNormalize: {error!r}") from None
    if not isinstance(found, VecNormalize):
        raise ValueError(f"{path} is not a saved VecNormalize, but a {type(found).__name__}")
    return found
