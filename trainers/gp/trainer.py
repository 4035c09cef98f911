"""GP's part of the generation loop: how programs are ranked, and which one is the champion."""

import gymnasium as gym
import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav.jit import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.sim.navigation import ACTIONS, MOVE_COST, NEARER
from trainers.gp import breed
from trainers.gp.config import PRESETS, GPSettings
from trainers.gp.genome import END, Program, capacity, check_trees
from trainers.gp.rollout import Programs
from trainers.testbed import Testbed
from trainers.trials.protocol import Condition, Trials
from trainers.trials.racing import race

_HELD_OUT_EPISODES = 200
_REMEMBERED_GENERATIONS = 50  # as a multiple of the population: it bounds the memory of scores
_SURVIVAL = 0.4
_FIRST_ROUND = 2


class GPTrainer:
    settings_class = GPSettings
    controller_class = Program
    presets = PRESETS
    env_id = NAVIGATION

    def __init__(self, settings: GPSettings, testbed: Testbed) -> None:
        senses = (testbed.observation_space.shape or (0,))[0]
        if testbed.action_space != gym.spaces.Discrete(ACTIONS) or senses <= NEARER:
            raise ValueError(
                f"GP needs an env like {NAVIGATION}, with Discrete(4) actions and an observation "
                f"that starts with [bumped, nearer]; this one's actions are {testbed.action_space}"
            )
        self.settings, self.testbed = settings, testbed
        first = Condition(undisturbed=not settings.fresh_worlds)
        self.training = testbed.trials([first, *[Condition()] * (settings.worlds - 1)])
        self._known: dict[bytes, tuple[float, float]] = {}  # (merit, success rate) by behaviour
        self._begin(0)
        self._validation = self._fixed_trials(Purpose.VALIDATION, settings.validation_episodes)
        self._held_out = self._fixed_trials(Purpose.HELD_OUT, _HELD_OUT_EPISODES)

    def first_population(self, generator: np.random.Generator) -> Array:
        return breed.random_programs(self.settings, generator)

    def breed(self, ranked: Array, generator: np.random.Generator) -> Array:
        return breed.breed(ranked, self.settings, generator)

    def rank(self, trees: Array, generation: int) -> tuple[Array, dict[str, float]]:
        settings, programs = self.settings, Programs(trees)
        keys = programs.tables.keys()
        firsts = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
        if settings.fresh_worlds:
            self._begin(generation)
        if settings.fresh_worlds or settings.racing or self._memory_is_full():
            self._known.clear()
        new = np.array(sorted(i for key, i in firsts.items() if key not in self._known), int)
        rounds = _rounds(settings.worlds) if settings.racing else [settings.worlds]
        result = race(self.training, programs, new, rounds, _SURVIVAL, settings.parents, _merit)
        played = (result.outcomes["steps"] > 0).sum(axis=1)
        rates = result.outcomes["success"].sum(axis=1) / played
        for i, merit, rate in zip(new.tolist(), result.merit.tolist(), rates.tolist(), strict=True):
            self._known[keys[i]] = merit, rate

        merits, rates = np.transpose([self._known[key] for key in keys])
        if settings.racing:
            order = np.concatenate([new[result.order], np.setdiff1d(range(len(trees)), new)])
        else:
            order = np.argsort(-merits, kind="stable")
        fitness = -merits * settings.worlds / MOVE_COST  # the paper's sum of f = 10,000 d + m
        return trees[order], {
            "fitness/best": round(fitness[order[0]], 2),
            "fitness/mean": round(fitness.mean(), 2),
            "success/best": rates[order[0]],
            "success/mean": rates.mean(),
            "population/diversity": len(firsts) / len(trees),
            "population/genome_size": np.count_nonzero(trees != END) / len(trees),
        }

    def champion(self, ranked: Array) -> Program:
        if self._validation is None:
            return Program(ranked[0])
        finalists = np.arange(self.settings.parents)
        rounds = _rounds(self.settings.validation_episodes)[-3:]
        result = race(
            self._validation, Programs(ranked[finalists]), finalists, rounds, 0.5, 2, _merit
        )
        return Program(ranked[result.order[0]])

    def held_out(self, program: Program) -> dict[str, float]:
        assert self._held_out is not None
        outcomes = self._held_out.run(
            Programs(program.symbols[None]), np.zeros(1, int), range(_HELD_OUT_EPISODES)
        )
        return {"success_rate": float(outcomes["success"].mean())}

    def check(self, trees: Array) -> None:
        shape = self.settings.population, capacity(self.settings.depth)
        if trees.dtype != np.uint8 or trees.shape != shape or (trees[:, -1] != END).any():
            raise ValueError("its programs do not match the run's settings")
        check_trees(trees, self.settings.depth)

    def _begin(self, generation: int) -> None:
        settings = self.settings
        self.training.begin(
            derive_seeds(Purpose.TRAINING, settings.worlds, settings.seed, generation)
        )

    def _fixed_trials(self, purpose: Purpose, episodes: int) -> Trials | None:
        if not episodes:
            return None
        trials = self.testbed.trials([Condition()] * episodes)
        trials.begin(derive_seeds(purpose, episodes, self.settings.seed))
        return trials

    def _memory_is_full(self) -> bool:
        # A user's env may not repeat itself, so nothing is remembered of it.
        limit = _REMEMBERED_GENERATIONS * self.settings.population
        return self.testbed.envs is not None or len(self._known) > limit


def _rounds(episodes: int) -> list[int]:
    """Each round doubles the episodes."""
    return [*_rounds(episodes // 2), episodes] if episodes >= 2 * _FIRST_ROUND else [episodes]


def _merit(outcomes: Array) -> Array:
    """Rounded, so that equal episodes tie whatever order their rewards were added in."""
    return np.asarray(outcomes["score"].mean(axis=1).round(9))
