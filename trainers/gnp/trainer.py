"""GNP's part of the generation loop: how networks are ranked, and which one is the champion."""

import numpy as np

from gym_robust_nav import KHEPERA
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.gnp import scoring
from trainers.gnp.alphabet import alphabet_of
from trainers.gnp.breed import Breeder, elites_of
from trainers.gnp.config import ELSEWHERE, PRESETS, GNPSettings
from trainers.gnp.genome import START, SUB_NODE, Network, Sarsa, check_networks
from trainers.gnp.rollout import Networks
from trainers.testbed import Testbed
from trainers.trials.racing import best_share, race

_HELD_OUT_EPISODES = 32  # of each condition
_FINALISTS = 20
_SMALLEST_ISLAND = 4


class GNPTrainer:
    settings_class = GNPSettings
    controller_class = Network
    presets = PRESETS
    presets_elsewhere = ELSEWHERE
    env_id = KHEPERA

    def __init__(self, settings: GNPSettings, testbed: Testbed) -> None:
        if settings.mirror and not testbed.is_khepera:
            raise ValueError("mirror needs a Khepera's eight sensors and two wheels: switch it off")
        self.settings = settings
        self._breeder = Breeder(settings, alphabet_of(testbed, settings.skew))
        alpha, epsilon = (settings.alpha, settings.epsilon) if settings.learning else (0.0, 0.0)
        sarsa = Sarsa(alpha, settings.gamma, epsilon)
        self._shared = settings.judgment_nodes, sarsa, self._breeder.alphabet.ports

        self._early = self._late = scoring.healthy(settings.episodes)
        if settings.accidents:
            self._late = scoring.accidents(testbed, settings.episodes)
        self.training = testbed.trials(self._late.conditions)
        self._validation, self._held_out = (
            testbed.fixed_trials(purpose, settings.seed, self._late.cycle * repeats)
            for purpose, repeats in (
                (Purpose.VALIDATION, settings.validation_episodes),
                (Purpose.HELD_OUT, _HELD_OUT_EPISODES),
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
        schedule = self._early if generation < settings.warm_up else self._late
        episodes = range(0, everything, everything // len(schedule.conditions))
        rounds = schedule.rounds if settings.survival < 1 else [len(episodes)]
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
        result = race(self._validation, contestants, finalists, [episodes], self._late.merit)
        return Network(ranked[result.order[0]].copy(), *self._shared)

    def held_out(self, network: Network) -> dict[str, float]:
        contestant, conditions = Networks(network.nodes[None], *self._shared), len(self._late.cycle)
        games = self._held_out.run(
            contestant, np.zeros(1, int), range(conditions * _HELD_OUT_EPISODES)
        )
        games = games.reshape(-1, conditions)
        rates = (games["score"].sum(axis=0) / games["steps"].sum(axis=0)).tolist()
        scores = {"reward_per_step": rates[0], "return": float(games["score"][:, 0].mean())}
        return scores | ({"worst_dead_sensor": min(rates[1:])} if conditions > 1 else {})

    def check(self, networks: Array) -> None:
        if networks.dtype != SUB_NODE or networks.shape != self._breeder.shape:
            raise ValueError("its networks do not match the run's settings")
        check_networks(networks, self.settings.judgment_nodes, self._breeder.alphabet.ports)

    def _islands(self, generation: int) -> list[Array]:
        """Islands are interleaved, so the best of each lead the ranking."""
        settings = self.settings
        islands = settings.islands if generation < settings.warm_up // 2 else 1
        islands = min(islands, settings.population // _SMALLEST_ISLAND)
        return [np.arange(first, settings.population, islands) for first in range(islands)]
