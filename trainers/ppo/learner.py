"""Stable-Baselines3's PPO, with all that it has learnt as plain arrays."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecNormalize
from torch.nn.utils import parameters_to_vector

from gym_robust_nav._native import Array
from trainers.ppo.config import PPOSettings
from trainers.ppo.vec_env import FeatureVecEnv

_LOGGED = ("approx_kl", "clip_fraction", "entropy_loss", "value_loss", "explained_variance")


class Learner:
    def __init__(self, settings: PPOSettings, env: FeatureVecEnv) -> None:
        self._rewards = VecNormalize(env, norm_obs=False, clip_reward=100, gamma=settings.discount)
        with _global_state(np.random.default_rng(settings.seed)):
            self._model = _PPO(
                "MlpPolicy",
                self._rewards,
                n_steps=settings.rollout_steps,
                batch_size=_batch_size(settings.batch_size, settings.rollout_steps * env.num_envs),
                n_epochs=settings.epochs,
                gamma=settings.discount,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip_range,
                ent_coef=settings.entropy_bonus,
                rollout_buffer_class=_Buffer,
                policy_kwargs={
                    "net_arch": list(settings.hidden),
                    "activation_fn": _Tanh,
                    "log_std_init": math.log(settings.action_noise),
                    "optimizer_kwargs": {"eps": 1e-5, "fused": True},
                },
                device="cpu",
            )
        self._model.set_logger(Logger(None, []))
        self._policy = self._model.policy
        if settings.initial_action:
            self._policy.action_net.bias.detach().copy_(torch.tensor(settings.initial_action))
        for weights in self._policy.parameters():  # Adam would wait for its first step to do this.
            moments = {name: torch.zeros_like(weights) for name in ("exp_avg", "exp_avg_sq")}
            self._policy.optimizer.state[weights] = {"step": torch.zeros(()), **moments}

    def learn(self, updates: int, rate: float, generator: np.random.Generator) -> dict[str, float]:
        """Reset the envs, do so many updates, and return the last one's statistics."""
        model = self._model
        model.lr_schedule = lambda _: rate
        with _global_state(generator):
            model.learn(updates * model.n_steps * model.n_envs, log_interval=None)
        return {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}

    def actor(self) -> Array:
        """The parameters of the layers that choose actions, as one vector."""
        layers = torch.nn.ModuleList(
            [self._policy.mlp_extractor.policy_net, self._policy.action_net]
        )
        return np.array(parameters_to_vector(layers.parameters()).numpy(force=True))

    def arrays(self) -> dict[str, Array]:
        """Copies of the weights, the optimiser's state and the statistics that scale rewards."""
        returns = self._rewards.ret_rms
        arrays = {name: tensor.numpy(force=True).copy() for name, tensor in self._tensors()}
        return arrays | {"returns": np.array([returns.mean, returns.var, returns.count])}

    def load(self, arrays: Mapping[str, Array]) -> None:
        returns = self._rewards.ret_rms
        returns.mean, returns.var, returns.count = arrays["returns"]
        for name, tensor in self._tensors():
            tensor.detach().copy_(torch.tensor(arrays[name]))

    def _tensors(self) -> Iterator[tuple[str, Any]]:
        for name, weights in self._policy.named_parameters():
            yield f"weights/{name}", weights
            for part, tensor in self._policy.optimizer.state[weights].items():
                yield f"{part}/{name}", tensor


class _PPO(PPO):  # type: ignore[misc]
    def _update_info_buffer(self, *_: Any) -> None:
        """The env keeps the statistics of episodes, which spares a loop over its sub-envs."""


class _Buffer(RolloutBuffer):  # type: ignore[misc]
    def get(self, batch_size: int) -> Iterator[Any]:
        """Shuffled batches, for which each action's data is copied once, and not three times."""
        scalars = self.values, self.log_probs, self.advantages, self.returns
        arrays = self.observations, self.actions, *scalars
        tensors = [torch.as_tensor(array, dtype=torch.float32).flatten(0, 1) for array in arrays]
        for batch in torch.randperm(len(tensors[0])).split(batch_size):
            yield RolloutBufferSamples(*(tensor.index_select(0, batch) for tensor in tensors))


class _Tanh(torch.nn.Module):  # type: ignore[misc]
    def forward(self, values: Any) -> Any:
        return _NumPyTanh.apply(values)


class _NumPyTanh(torch.autograd.Function):  # type: ignore[misc]
    """On some processors torch's own tanh takes ten times as long as NumPy's."""

    @staticmethod
    def forward(context: Any, values: Any) -> Any:
        context.save_for_backward(result := torch.from_numpy(np.tanh(values.numpy(force=True))))
        return result

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return torch.ops.aten.tanh_backward(gradient, *context.saved_tensors)


def _batch_size(most: int, actions: int) -> int:
    """The largest that splits an update's actions evenly."""
    return next(size for size in range(min(most, actions), 0, -1) if actions % size == 0)


@contextlib.contextmanager
def _global_state(generator: np.random.Generator) -> Iterator[None]:
    """Seed the global generators that SB3 draws from and set torch up, and then undo it all."""
    with contextlib.ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng([]))
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.manual_seed(generator.integers(2**63))
        torch.set_num_threads(1)  # More gain little, and would change the result.
        torch.set_float32_matmul_precision("medium")  # This is bfloat16, where that is quicker.
        yield
