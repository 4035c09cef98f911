"""GP's part of the generation loop: how programs are ranked, and which one is the champion."""

from typing import ClassVar

import gymnasium as gym
import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.tasks.navigation.step import ACTIONS, MOVE_COST, NEARER
from trainers.gp import breed
from trainers.gp.config import ELSEWHERE, PRESETS, GPSettings
from trainers.gp.controller import Programs, is_papers_task
from trainers.gp.genome import END, Program, capacity, check_trees
from trainers.testbed import Testbed
from trainers.trials.protocol import Condition
from trainers.trials.racing import Race, best_share, doubling, race

_HELD_OUT_EPISODES = 200
_REMEMBERED_PROGRAMS = 100_000
_SURVIVAL = 0.4  # of a round, when racing
_SCOUTS = 8  # the best of the last parents, which rate the new worlds
_SCORE = np.dtype([("fitness", "f8"), ("success", "f8")])


class GPTrainer:
    settings_class = GPSettings
    controller_class = Program
    presets = PRESETS
    presets_elsewhere = ELSEWHERE
    env_id = NAVIGATION
    preset_envs: ClassVar[dict[str, str]] = {}

    @staticmethod
    def unfit_for(testbed: Testbed) -> set[str]:
        return set()

    def __init__(self, settings: GPSettings, testbed: Testbed) -> None:
        senses = (testbed.observation_space.shape or (0,))[0]
        if testbed.action_space != gym.spaces.Discrete(ACTIONS) or senses <= NEARER:
            raise ValueError(
                f"GP needs an env like {NAVIGATION}, with Discrete(4) actions and an observation "
                f"that starts with [bumped, nearer]; this one's actions are {testbed.action_space}"
            )
        self.settings = settings
        self._task = testbed.config if testbed.envs is None else None
        self._is_bounded = is_papers_task(self._task)
        first = Condition(undisturbed=not settings.fresh_worlds)
        self.training = testbed.trials([first, *[Condition()] * (settings.worlds - 1)])
        self._draw_worlds(0)
        self._known: dict[bytes, tuple[float, float]] = {}  # _SCORE by behaviour
        self._held_out = testbed.fixed_trials(
            Purpose.HELD_OUT, settings.seed, [Condition()] * _HELD_OUT_EPISODES
        )
        self._validation = testbed.fixed_trials(
            Purpose.VALIDATION, settings.seed, [Condition()] * max(settings.validation_episodes, 1)
        )

    def first_population(self, generator: np.random.Generator) -> Array:
        return breed.random_programs(self.settings, generator)

    def breed(self, ranked: Array, generation: int, generator: np.random.Generator) -> Array:
        return breed.breed(ranked, self.settings, generator)

    def rank(self, trees: Array, generation: int) -> tuple[Array, dict[str, float]]:
        programs = Programs(trees, self._task)
        behaviours = programs.tables.behaviours()
        if self.settings.fresh_worlds:
            self._draw_worlds(generation)
            order, scores = self._race(programs, behaviours)
        else:
            order, scores = self._rank_exactly(programs, behaviours)
        parents = scores[order[: self.settings.parents]]
        return trees[order], {
            "fitness/best": parents["fitness"][0],
            "fitness/mean": parents["fitness"].mean(),
            "success/best": parents["success"][0],
            "success/mean": parents["success"].mean(),
            "population/diversity": len(set(behaviours)) / len(trees),
            "population/genome_size": int(np.count_nonzero(trees != END)) / len(trees),
        }

    def champion(self, ranked: Array) -> Program:
        if not self.settings.validation_episodes:
            return Program(ranked[0])
        finalists = np.arange(self.settings.parents)
        rounds = doubling(
            self.settings.validation_episodes // 8 + 1, self.settings.validation_episodes
        )
        programs = Programs(ranked[finalists], self._task)
        result = race(self._validation, programs, finalists, rounds, _merit, best_share(0.5, 2))
        return Program(ranked[result.order[0]])

    def held_out(self, program: Program) -> dict[str, float]:
        contestant = Programs(program.symbols[None], self._task)
        games = self._held_out.run(contestant, np.zeros(1, int), range(_HELD_OUT_EPISODES))
        return {"success_rate": float(games["success"].mean())}

    def check(self, trees: Array) -> None:
        shape = self.settings.population, capacity(self.settings.depth)
        if trees.dtype != np.uint8 or trees.shape != shape or (trees[:, -1] != END).any():
            raise ValueError("its programs do not match the run's settings")
        check_trees(trees, self.settings.depth)

    def _race(self, programs: Programs, behaviours: list[bytes]) -> tuple[Array, Array]:
        """Drop the weakest after each round. Repeats of a behaviour come last."""
        distinct = _firsts(behaviours, range(len(behaviours)))
        worlds, parents = self.settings.worlds, self.settings.parents
        # Easy worlds would only reward haste, so those that the parents fail come first.
        scouts = self.training.run(programs, np.arange(min(_SCOUTS, parents)), range(worlds))
        hardest_first = np.argsort(scouts["score"].mean(axis=0), kind="stable").tolist()
        survivors = best_share(_SURVIVAL, parents)
        result = race(
            self.training, programs, distinct, doubling(2, worlds), _merit, survivors, hardest_first
        )
        by_behaviour = dict(zip((behaviours[i] for i in distinct), _scores(result), strict=True))
        repeats = np.setdiff1d(range(len(behaviours)), distinct)
        scores = np.array([by_behaviour[behaviour] for behaviour in behaviours], _SCORE)
        return np.concatenate([distinct[result.order], repeats]), scores

    def _rank_exactly(self, programs: Programs, behaviours: list[bytes]) -> tuple[Array, Array]:
        """Pick the parents that scoring every program in every world would, with less work.

        No behaviour is scored twice. And f is never negative, so a program can stop once its sum
        is worse than that of each of the last parents. A user's env or reward allows neither.
        """
        known, parents = self._known, self.settings.parents
        if not self._is_bounded or len(known) > _REMEMBERED_PROGRAMS:
            known.clear()
        self._score(programs, behaviours, range(parents), np.inf)
        worst = max(known[behaviour][0] for behaviour in behaviours[:parents])
        self._score(
            programs,
            behaviours,
            range(parents, len(behaviours)),
            worst if self._is_bounded else np.inf,
        )
        scores = np.array([known[behaviour] for behaviour in behaviours], _SCORE)
        return np.argsort(scores["fitness"], kind="stable"), scores

    def _score(
        self, programs: Programs, behaviours: list[bytes], some: range, bound: float
    ) -> None:
        new = _firsts(behaviours, [i for i in some if behaviours[i] not in self._known])
        worlds = self.settings.worlds
        rounds = [worlds] if bound == np.inf else doubling(1, worlds)
        result = race(
            self.training,
            programs,
            new,
            rounds,
            _merit,
            lambda merits: int((-merits <= bound).sum()),
        )
        self._known.update(zip((behaviours[i] for i in new), _scores(result), strict=True))

    def _draw_worlds(self, generation: int) -> None:
        seed, worlds = self.settings.seed, self.settings.worlds
        self.training.begin(derive_seeds(Purpose.TRAINING, worlds, seed, generation))


def _firsts(behaviours: list[bytes], among: range | list[int]) -> Array:
    """Of these indices, the first with each behaviour."""
    return np.array(sorted({behaviours[i]: i for i in reversed(among)}.values()), int)


def _merit(games: Array) -> Array:
    """Minus the paper's fitness, the sum of f = 10,000 d + m.

    It is rounded, so that equal episodes tie whatever order their rewards were added in.
    """
    return np.asarray((games["score"].sum(axis=1) / MOVE_COST).round(2))


def _scores(result: Race) -> list[tuple[float, float]]:
    return list(
        zip((-result.merit).tolist(), result.games["success"].mean(axis=1).tolist(), strict=True)
    )
