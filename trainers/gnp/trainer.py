"""GNP's part of the generation loop: how networks are ranked, and which one is the champion."""

import numpy as np

from gym_robust_nav import KHEPERA
from gym_robust_nav.jit import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.gnp.alphabet import alphabet_of
from trainers.gnp.breed import Breeder
from trainers.gnp.config import PRESETS, GNPSettings
from trainers.gnp.genome import START, SUB_NODE, Network, Sarsa, check_networks
from trainers.gnp.rollout import Networks
from trainers.testbed import Testbed
from trainers.trials.protocol import Condition
from trainers.trials.racing import race

_HELD_OUT_EPISODES = 32
_FINALISTS = 20


class GNPTrainer:
    settings_class = GNPSettings
    controller_class = Network
    presets = PRESETS
    env_id = KHEPERA

    def __init__(self, settings: GNPSettings, testbed: Testbed) -> None:
        self.settings, self.testbed = settings, testbed
        self._breeder = Breeder(settings, alphabet_of(testbed))
        alpha, epsilon = (settings.alpha, settings.epsilon) if settings.learning else (0.0, 0.0)
        sarsa = Sarsa(alpha, settings.gamma, epsilon)
        self._shared = settings.judgment_nodes, sarsa, self._breeder.alphabet.ports
        self.training = testbed.trials([Condition()] * settings.episodes)
        self._validation = testbed.fixed_trials(
            Purpose.VALIDATION, settings.seed, [Condition()] * settings.validation_episodes
        )
        self._held_out = testbed.fixed_trials(
            Purpose.HELD_OUT, settings.seed, [Condition()] * _HELD_OUT_EPISODES
        )

    def first_population(self, generator: np.random.Generator) -> Array:
        return self._breeder.random_networks(generator)

    def breed(self, ranked: Array, generator: np.random.Generator) -> Array:
        return self._breeder.breed(ranked, generator)

    def rank(self, networks: Array, generation: int) -> tuple[Array, dict[str, float]]:
        settings = self.settings
        self.training.begin(
            derive_seeds(Purpose.TRAINING, settings.episodes, settings.seed, generation)
        )
        contestants = Networks(networks, *self._shared, teacher=0)
        everyone = np.arange(len(networks))
        result = race(self.training, contestants, everyone, [settings.episodes])
        networks["q"][:, :START] = contestants.learned[:, :START]
        ranked = networks.take(result.order, axis=0)
        rates = result.games["score"].sum(axis=1) / result.games["steps"].sum(axis=1)
        return ranked, {
            "fitness/best": result.merit[result.order[0]],
            "fitness/mean": result.merit.mean(),
            "reward_per_step/best": rates[result.order[0]],
            "reward_per_step/mean": rates.mean(),
            "population/diversity": (ranked["next"] != ranked["next"][0]).mean(),
            "population/genome_size": len(Network(ranked[0], *self._shared).reachable()),
        }

    def champion(self, ranked: Array) -> Network:
        finalists = np.arange(min(_FINALISTS, len(ranked)))
        rounds = [self.settings.validation_episodes]
        result = race(self._validation, Networks(ranked, *self._shared), finalists, rounds)
        return Network(ranked[result.order[0]].copy(), *self._shared)

    def held_out(self, network: Network) -> dict[str, float]:
        contestant = Networks(network.nodes[None], *self._shared)
        games = self._held_out.run(contestant, np.zeros(1, int), range(_HELD_OUT_EPISODES))
        return {
            "reward_per_step": float(games["score"].sum() / games["steps"].sum()),
            "return": float(games["score"].mean()),
        }

    def check(self, networks: Array) -> None:
        if networks.dtype != SUB_NODE or networks.shape != self._breeder.shape:
            raise ValueError("its networks do not match the run's settings")
        check_networks(networks, self.settings.judgment_nodes, self._breeder.alphabet.ports)
