"""GNP's part of the generation loop: how networks are ranked, and which one is the champion."""

from typing import ClassVar

import numpy as np

from gym_robust_nav import KHEPERA, KHEPERA_V1
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.gnp import scoring
from trainers.gnp.alphabet import alphabet_of
from trainers.gnp.breed import Breeder, elites_of
from trainers.gnp.config import ELSEWHERE, PRESETS, GNPSettings
from trainers.gnp.controller import Networks
from trainers.gnp.genome import START, SUB_NODE, Network, Sarsa, check_networks
from trainers.gnp.walls import WallTest, has_walls
from trainers.testbed import Testbed
from trainers.trials.racing import best_share, race

_HELD_OUT_EPISODES = 32  # of each condition
_FINALISTS = 20
_SMALLEST_ISLAND = 4
_WALL_EPISODES = 4  # of each finalist


class GNPTrainer:
    settings_class = GNPSettings
    controller_class = Network
    presets = PRESETS
    presets_elsewhere = ELSEWHERE
    env_id = KHEPERA_V1
    preset_envs: ClassVar[dict[str, str]] = {"paper": KHEPERA}

    @staticmethod
    def unfit_for(testbed: Testbed) -> set[str]:
        return {"training_range"} if testbed.is_khepera else {"training_range", "mirror"}

    def __init__(self, settings: GNPSettings, testbed: Testbed) -> None:
        if settings.mirror and not testbed.is_khepera:
            raise ValueError("mirror needs a Khepera's eight sensors and two wheels: switch it off")
        self.settings = settings
        self._walls = None
        if settings.count_walls and has_walls(testbed):
            self._walls = WallTest(testbed, _FINALISTS * _WALL_EPISODES)
        alphabet = alphabet_of(testbed, settings.skew, settings.least_threshold)
        self._breeder = Breeder(settings, alphabet)
        alpha, epsilon = (settings.alpha, settings.epsilon) if settings.learning else (0.0, 0.0)
        sarsa = Sarsa(alpha, settings.gamma, epsilon)
        self._shared = settings.judgment_nodes, sarsa, self._breeder.alphabet.ports

        self._early = self._late = scoring.healthy(settings.episodes)
        if settings.accidents:
            self._late = scoring.accidents(testbed, settings.episodes)
        varied = testbed
        if settings.training_range is not None:
            if testbed.envs is not None or not testbed.is_khepera:
                raise ValueError(
                    "training_range needs a Khepera that is given by its id: "
                    "make your own env with sensor_range instead"
                )
            varied = testbed.with_keywords(sensor_range=settings.training_range)
        self.training = varied.trials(self._late.conditions)
        self._validation, self._held_out = (
            where.fixed_trials(purpose, settings.seed, self._late.cycle * repeats)
            for where, purpose, repeats in (
                (varied, Purpose.VALIDATION, settings.validation_episodes),
                (testbed, Purpose.HELD_OUT, _HELD_OUT_EPISODES),
            )
        )

    def first_population(self, generator: np.random.Generator) -> Array:
        return self._breeder.random_networks(generator)

    def breed(self, ranked: Array, generation: int, generator: np.random.Generator) -> Array:
        children = np.empty_like(ranked)
        for island in self._islands(generation - 1):
            children[island] = self._breeder.breed(ranked.take(island, axis=0), generator)
        return children

    def rank(self, networks: Array, generation: int) -> tuple[Array, dict[str, float]]:
        settings, everything = self.settings, len(self._late.conditions)
        self.training.begin(derive_seeds(Purpose.TRAINING, everything, settings.seed, generation))
        schedule = self._early if generation < settings.first_accident else self._late
        episodes = range(0, everything, everything // len(schedule.conditions))
        rounds = schedule.rounds if settings.survival < 1 else [len(episodes)]
        if settings.withholding and generation % 2:
            contestants = self._unrewarded(networks)
        else:
            contestants = Networks(networks, *self._shared, teacher=0)
        order, merit, rates = np.empty(len(networks), int), *np.empty((2, len(networks)))
        for island in self._islands(generation):
            survivors = best_share(settings.survival, elites_of(len(island)))
            result = race(
                self.training, contestants, island, rounds, schedule.merit, survivors, episodes
            )
            order[island], merit[island] = island[result.order], result.merit
            rates[island] = result.games["score"].sum(axis=1) / result.games["steps"].sum(axis=1)
        networks["q"][:, :START] = contestants.learned[:, :START]
        ranked = networks.take(order, axis=0)
        leaders = order[: len(self._islands(generation))]
        best = leaders[np.argmax(merit[leaders])]
        return ranked, {
            "fitness/best": merit[best],
            "fitness/mean": merit.mean(),
            "reward_per_step/best": rates[best],
            "reward_per_step/mean": rates.mean(),
            "population/diversity": (networks["next"] != networks["next"][best]).mean(),
            "population/genome_size": len(Network(networks[best], *self._shared).reachable()),
        }

    def champion(self, ranked: Array) -> Network:
        finalists = np.arange(min(_FINALISTS, len(ranked)))
        episodes = len(self._late.cycle) * self.settings.validation_episodes
        contestants = Networks(ranked, *self._shared)
        tests = (
            [contestants, self._unrewarded(ranked)] if self.settings.withholding else [contestants]
        )
        merit = sum(
            self._late.merit(self._validation.run(it, finalists, range(episodes))) for it in tests
        )
        order = np.argsort(-merit, kind="stable")
        if self._walls:  # rocking on one spot can earn a reward too
            seeds = derive_seeds(Purpose.VALIDATION, _WALL_EPISODES, self.settings.seed)
            covered = self._walls.covered(contestants, order, seeds)
            order = order[covered >= covered.max() / 2]
        return Network(ranked[order[0]].copy(), *self._shared)

    def held_out(self, network: Network) -> dict[str, float]:
        contestant, conditions = Networks(network.nodes[None], *self._shared), len(self._late.cycle)
        games = self._held_out.run(
            contestant, np.zeros(1, int), range(conditions * _HELD_OUT_EPISODES)
        )
        games = games.reshape(-1, conditions)
        rates = (games["score"].sum(axis=0) / games["steps"].sum(axis=0)).tolist()
        scores = {"reward_per_step": rates[0], "return": float(games["score"][:, 0].mean())}
        if self._walls:
            seeds = derive_seeds(Purpose.HELD_OUT, _HELD_OUT_EPISODES, self.settings.seed)
            scores["wall_covered"] = self._walls.covered(contestant, np.zeros(1, int), seeds).item()
        return scores | ({"worst_dead_sensor": min(rates[1:])} if conditions > 1 else {})

    def check(self, networks: Array) -> None:
        if networks.dtype != SUB_NODE or networks.shape != self._breeder.shape:
            raise ValueError("its networks do not match the run's settings")
        check_networks(networks, self.settings.judgment_nodes, self._breeder.alphabet.ports)

    def _unrewarded(self, networks: Array) -> Networks:
        """What they learn without a reward is not passed on."""
        judgments, sarsa, ports = self._shared
        return Networks(networks, judgments, sarsa._replace(rewarded=False), ports)

    def _islands(self, generation: int) -> list[Array]:
        """Islands are interleaved, so the best of each lead the ranking."""
        settings = self.settings
        islands = settings.islands if generation < settings.first_accident // 2 else 1
        islands = min(islands, settings.population // _SMALLEST_ISLAND)
        return [np.arange(first, settings.population, islands) for first in range(islands)]
