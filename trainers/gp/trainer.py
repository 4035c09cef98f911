"""One generation of GP: how programs are ranked, and which one is the champion."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose
from gym_robust_nav.tasks.navigation import Navigation
from gym_robust_nav.tasks.navigation.step import ACTIONS, MOVE_COST, NEARER
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.gp.breed import breed, random_programs
from trainers.gp.config import ELSEWHERE, PRESETS, GPSettings
from trainers.gp.controller import Programs, is_papers_task
from trainers.gp.genome import END, capacity, check_trees
from trainers.gp.program import Program
from trainers.racing import Race, best_share, doubling, race
from trainers.trainer import Trainer

_REMEMBERED_PROGRAMS = 100_000
_SURVIVAL = 0.4  # of a round, when racing
_SCOUTS = 8  # the best of the last parents, which rate the new worlds
_DISTURBANCES = 8  # The worlds take turns at so many.
_SCORE = np.dtype([("fitness", "f8"), ("success", "f8")])


class GPTrainer(Trainer):
    name, env_id, presets = "gp", NAVIGATION, PRESETS
    settings_class, individual_class = GPSettings, Program
    held_out_episodes = 200

    def __init__(self, settings: GPSettings, env: TrainingEnv) -> None:
        if env.action_space != gym.spaces.Discrete(ACTIONS) or env.interface.sensors <= NEARER:
            raise ValueError(
                f"GP needs an env like {NAVIGATION}, with Discrete(4) actions and an observation "
                f"that starts with [bumped, nearer]; this one's actions are {env.action_space}"
            )
        super().__init__(settings, env)
        self.ranked = np.zeros((settings.population, capacity(settings.depth)), np.uint8)
        # Each start leaves its best here, in place of some random programs.
        self.kept = random_programs(settings, np.random.default_rng(0))[: settings.parents]
        self.state_names = ("ranked", "kept") if settings.starts > 1 else ("ranked",)
        self._task = env.task if env.envs is None else None
        self._is_bounded = is_papers_task(self._task)
        self._known: dict[bytes, tuple[float, float]] = {}  # It has a `_SCORE` for each behaviour.
        worlds = _worlds(settings, settings.worlds)
        if not settings.fresh_worlds:
            worlds[0] = Setup(disturbance=0)
        self.training = _harder(env, settings).evaluator(worlds, settings.population)
        self.training.draw(0)
        validation = _worlds(settings, settings.validation_episodes or 1)
        self._validation = env.evaluator(validation, 1, Purpose.VALIDATION)
        self._held_out = env.evaluator(self.held_out_episodes, 1, Purpose.HELD_OUT)

    def step(self, generation: int, generator: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        start, age = divmod(generation, settings.warm_up)
        if age == 0 and 0 < start <= settings.starts and settings.starts > 1:
            share = self.kept[start - 1 :: settings.starts]
            share[:] = self.ranked[: len(share)]
            self.ranked[: settings.parents] = self.kept
        if age == 0 and start < settings.starts:
            return self.rank(random_programs(settings, generator), generation)
        return self.rank(breed(self.ranked, settings, generator), generation)

    def rank(self, trees: Array, generation: int) -> dict[str, float]:
        programs = Programs(trees, self._task)
        behaviours = programs.tables.behaviours()
        if self.settings.fresh_worlds:
            self.training.draw(generation)
            order, scores = self._race(programs, behaviours)
        else:
            order, scores = self._rank_exactly(programs, behaviours)
        self.ranked, parents = trees[order], scores[order[: self.settings.parents]]
        if self._task and not self._is_bounded:  # The paper's scale means nothing here.
            parents["fitness"] *= -MOVE_COST / self.settings.worlds  # This is the mean return.
        return {
            "fitness/best": parents["fitness"][0],
            "fitness/mean": parents["fitness"].mean(),
            "success/best": parents["success"][0],
            "success/mean": parents["success"].mean(),
            "population/diversity": len(set(behaviours)) / len(trees),
            "population/genome_size": int(np.count_nonzero(trees != END)) / len(trees),
        }

    def champion(self) -> Program:
        if not (episodes := self.settings.validation_episodes):
            return Program(self.ranked[0])
        trees = np.vstack([each[: self.settings.parents] for each in self.state().values()])
        finalists, rounds = np.arange(len(trees)), doubling(episodes // 8 + 1, episodes)
        controller = Programs(trees, self._task).controller
        rules = rounds, self._merit, best_share(0.5, 2)
        result = race(self._validation, controller, finalists, *rules)
        return Program(trees[result.order[0]])

    def held_out(self, champion: Program) -> dict[str, float]:
        results = self._held_out.run(Programs(champion.symbols[None], self._task).controller)
        return {"success_rate": float(results["success"].mean())}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        for trees in self.ranked, self.kept:
            if (trees[:, -1] != END).any():
                raise ValueError("its programs do not match the run's settings")
            check_trees(trees, self.settings.depth)

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        if not isinstance(env.task, Navigation):
            return ELSEWHERE[name]
        return PRESETS[name] | ({"displacement_factor": 1} if env.envs else {})

    def _merit(self, results: Array) -> Array:
        """Minus the paper's fitness, the sum of f = 10,000 d + m, with any penalties.

        It is rounded, so that equal episodes tie whatever order their rewards were added in.
        """
        scores = results["score"] - self.settings.failure_penalty * ~results["success"]
        return np.asarray((scores.sum(axis=1) / MOVE_COST).round(2))

    def _race(self, programs: Programs, behaviours: list[bytes]) -> tuple[Array, Array]:
        """Drop the weakest after each round. Repeats of a behaviour come last."""
        distinct = _firsts(behaviours, range(len(behaviours)))
        worlds, parents = self.settings.worlds, self.settings.parents
        # Easy worlds would only reward haste, so those that the parents fail come first.
        scouts = self.training.run(programs.controller, range(min(_SCOUTS, parents)))
        hardest_first = np.argsort(scouts["score"].mean(axis=0), kind="stable").tolist()
        rules = doubling(2, worlds), self._merit, best_share(_SURVIVAL, parents), hardest_first
        result = race(self.training, programs.controller, distinct, *rules)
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
        bound = worst if self._is_bounded else np.inf
        self._score(programs, behaviours, range(parents, len(behaviours)), bound)
        scores = np.array([known[behaviour] for behaviour in behaviours], _SCORE)
        return np.argsort(scores["fitness"], kind="stable"), scores

    def _score(
        self, programs: Programs, behaviours: list[bytes], some: range, bound: float
    ) -> None:
        new = _firsts(behaviours, [i for i in some if behaviours[i] not in self._known])
        worlds = self.settings.worlds
        rounds = [worlds] if bound == np.inf else doubling(1, worlds)
        rules = rounds, self._merit, lambda merits: int((-merits <= bound).sum())
        result = race(self.training, programs.controller, new, *rules)
        self._known.update(zip((behaviours[i] for i in new), _scores(result), strict=True))


def _worlds(settings: GPSettings, count: int) -> list[Setup]:
    """A program that is only ever tried with every obstacle moved can fail where some have not."""
    shares = np.linspace(1, settings.least_disturbance, _DISTURBANCES)
    return [Setup(disturbance=share) for share in np.resize(shares, count).tolist()]


def _harder(env: TrainingEnv, settings: GPSettings) -> TrainingEnv:
    """Longer moves push more obstacles together, into the pockets that trap a program."""
    if settings.displacement_factor == 1:
        return env
    if env.envs or not env.task:
        raise ValueError("displacement_factor needs a task by its id, and not an env of your own")
    displacement = env.task.displacement * settings.displacement_factor
    return env.with_keywords(displacement=displacement) if env.task.can_move() else env


def _firsts(behaviours: list[bytes], among: range | list[int]) -> Array:
    """Of these indices, the first with each behaviour."""
    return np.array(sorted({behaviours[i]: i for i in reversed(among)}.values()), int)


def _scores(result: Race) -> list[tuple[float, float]]:
    successes = result.results["success"].mean(axis=1)
    return list(zip((-result.fitness).tolist(), successes.tolist(), strict=True))
