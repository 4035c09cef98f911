"""Scores many individuals on the same episodes, in compiled rollouts or in a user's own env."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from gymnasium.vector import AutoresetMode

from gym_robust_nav._native import Array, kernel
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav._native.records import BATCH, RecordView
from gym_robust_nav.envs.any_vector import Envs, autoreset_mode_of, reset_with
from gym_robust_nav.faults import Fault
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.sim.controller import Agent, Agents, Controller, ControllerPolicy, agent_at
from gym_robust_nav.sim.rollout import EPISODE, Rollouts
from gym_robust_nav.task import Task
from gym_robust_nav.wrappers.vector import BreakSensors


class Setup(NamedTuple):
    """How one episode differs from the env as it was given."""

    disturbance: float = 1.0  # It has this share of the env's own.
    fault: Fault | None = None  # It comes on top of the env's own.

    def options(self, task: Task | None) -> dict[str, float] | None:
        """Those of its reset."""
        if task is None or self.disturbance == 1:
            return None
        own = task.usual_disturbance if task.disturbance is None else task.disturbance
        return {"disturbance": self.disturbance * own * task.can_move()}


class Interface(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a controller needs to know of an env's spaces."""

    sensors: int
    idle: tuple[float, ...]  # It has each number of an action before a controller has set it.
    discrete: bool  # The env takes one whole number in place of an array.

    def policy(self, controller: Controller, who: Array | None = None) -> ControllerPolicy:
        """It runs the first individual, or else `who[i]` in episode i."""
        self.check(controller)
        return ControllerPolicy(controller, self.sensors, self.idle, self.discrete, who)

    def check(self, controller: Controller) -> None:
        """Compiled code checks no index, so a plain `act` takes one step in Python first."""
        if hasattr(controller.act, "__wrapped__"):
            return
        states, memory = controller.new_agents(1)
        agent = Agent(controller.params, controller.genomes[0], memory[0], RecordView(states, 0))
        try:
            with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError):
                if controller.begin:
                    controller.begin(agent)
                observation = np.zeros(self.sensors, np.float32)
                controller.act(agent, observation, 0.0, np.array(self.idle, np.float32))
        except (IndexError, AttributeError, NameError, TypeError) as error:
            raise ValueError(f"the controller {controller.act.__name__} fails: {error}") from error


class Evaluator:
    """A list of episodes, for any number of individuals to play."""

    def __init__(
        self, setups: Sequence[Setup], interface: Interface, purpose: Purpose, seed: int
    ) -> None:
        self.simulated = 0  # It counts steps.
        self._setups, self._interface, self._purpose, self._seed = setups, interface, purpose, seed

    def draw(self, *counters: int) -> None:
        """Draw new episodes, from the run's seed and from numbers such as the generation."""
        self.begin(derive_seeds(self._purpose, len(self._setups), self._seed, *counters))

    def begin(self, seeds: Array) -> None:
        raise NotImplementedError

    def run(
        self, controller: Controller, who: Any = None, episodes: Sequence[int] | None = None
    ) -> Array:
        """`EPISODE` [individual, episode], for the given indices of each, or for all."""
        self._interface.check(controller)
        who = np.arange(len(controller.genomes))[slice(None) if who is None else who]
        chosen = np.arange(len(self._setups))[slice(None) if episodes is None else episodes]
        table = np.zeros((len(chosen), len(who)), EPISODE)
        table["who"], table["episode"] = who, chosen[:, None]
        self._play(controller, table.reshape(-1))
        self.simulated += int(table["simulated"].sum())
        if not np.isfinite(table["score"]).all():
            raise ValueError("the env returned a reward that is NaN or infinite")
        return table.T

    def _play(self, controller: Controller, episodes: Array) -> None:
        raise NotImplementedError

    def _groups(self, episodes: Any) -> dict[Setup, Array]:
        """For each distinct setup, which of these episodes have it."""
        numbers = {setup: i for i, setup in enumerate(dict.fromkeys(self._setups))}
        found = np.array([numbers[setup] for setup in self._setups])[episodes]
        return {setup: found == i for setup, i in numbers.items()}


class CompiledEvaluator(Evaluator):
    def __init__(self, task: Task, step_limit: int, threads: int, *shared: Any) -> None:
        super().__init__(*shared)
        self._rollouts = rollouts = Rollouts(task, len(self._setups), step_limit, threads)
        for setup, sharing in self._groups(slice(None)).items():
            if options := setup.options(task):
                rollouts.simulation.apply_options(rollouts.envs[sharing], options)
            if setup.fault is not None:
                rollouts.simulation.set_faults(rollouts.envs[sharing], [*task.faults, setup.fault])

    def begin(self, seeds: Array) -> None:
        self._rollouts.begin(seeds)

    def poses(self, results: Array) -> Array:
        """The last poses of `run` over all episodes, in the coordinates that users give."""
        scenarios = map(self._rollouts.simulation.scenario, self._rollouts.envs.tolist())
        return np.stack([s.to_user(results["pose"][:, i]) for i, s in enumerate(scenarios)], axis=1)

    def _play(self, controller: Controller, episodes: Array) -> None:
        self._rollouts.play(controller, episodes)


class SteppedEvaluator(Evaluator):
    """It steps a vector env. `task` is that of the project's env under the wrappers, if any."""

    def __init__(self, envs: Envs, task: Task | None, step_limit: int, *shared: Any) -> None:
        super().__init__(*shared)
        self._envs, self._task, self._limit = envs, task, step_limit

    def begin(self, seeds: Array) -> None:
        self._seeds = seeds

    def _play(self, controller: Controller, episodes: Array) -> None:
        size = self._envs.num_envs
        for setup, sharing in self._groups(episodes["episode"]).items():
            envs = BreakSensors(self._envs, [setup.fault]) if setup.fault else self._envs
            options = setup.options(self._task)
            rows = np.flatnonzero(sharing)
            for some in (rows[first : first + size] for first in range(0, len(rows), size)):
                batch = episodes[some]
                policy = self._interface.policy(controller, np.resize(batch["who"], size))
                _play_batch(envs, policy, self._seeds, batch, self._limit, options)
                if controller.end is not None:
                    _end_episodes(controller.packed, policy.agents, batch)
                episodes[some] = batch
            if options and self._task:  # They would outlast the episodes.
                envs.reset(options={"disturbance": self._task.disturbance})


def play_policy(envs: Envs, policy: Any, seeds: Array, step_limit: int) -> Array:
    """An `EPISODE` of any `Policy` for each seed."""
    episodes = np.zeros(len(seeds), EPISODE)
    episodes["episode"] = range(len(seeds))
    for first in range(0, len(seeds), envs.num_envs):
        _play_batch(envs, policy, seeds, episodes[first : first + envs.num_envs], step_limit, None)
    return episodes


def _play_batch(
    envs: Envs, policy: Any, seeds: Array, episodes: Array, step_limit: int, options: Any
) -> None:
    """Only each sub-env's first episode counts. Spare sub-envs repeat others, and do not count."""
    size, by_hand = envs.num_envs, autoreset_mode_of(envs) is AutoresetMode.DISABLED
    policy.reset(seeds := seeds[np.resize(episodes["episode"], size)])
    active = policy.active if isinstance(policy, ControllerPolicy) else np.ones(size, bool)
    active[len(episodes) :] = False
    observations = reset_with(envs, seeds, options)
    rewards, scores = np.zeros(size), np.zeros(size)
    steps, success = np.zeros(size, int), np.zeros(size, bool)
    for _ in range(step_limit):
        observations, rewards, *flags, info = envs.step(policy.act(observations, rewards))
        ended = np.logical_or(*flags)
        np.add(scores, rewards, out=scores, where=active)
        steps += active
        for report in info, info.get("final_info", {}):
            if "is_success" in report:
                success |= active & np.asarray(report["is_success"], bool)
        active &= ~ended
        if not active.any():
            break
        if by_hand and ended.any():
            fresh, _ = envs.reset(options={"reset_mask": ended})
            observations = np.where(ended[:, None], fresh, observations)
    episodes["score"], episodes["success"] = scores[: len(episodes)], success[: len(episodes)]
    episodes["steps"] = episodes["simulated"] = steps[: len(episodes)]


@kernel
def _end_episodes(packed: Packed, agents: Agents, episodes: Array) -> None:
    """A user's env has no robot to show to the controller's `end`."""
    controller = unpack(packed, 0)
    for i in range(len(episodes)):
        states, memory = agents.states[i // BATCH], agents.memory[i - i % BATCH :]
        controller.end(agent_at(controller, states, memory, i % BATCH), None, episodes[i])
