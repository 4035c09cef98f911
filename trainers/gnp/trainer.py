"""One generation of GNP: how networks are ranked, and which one is the champion."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from gym_robust_nav import KHEPERA, KHEPERA_V1
from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.sim.controller import Controller
from gym_robust_nav.tasks.khepera import Khepera
from trainers.env import TrainingEnv
from trainers.gnp.alphabet import alphabet_of
from trainers.gnp.breed import Breeder, elites_of
from trainers.gnp.config import ELSEWHERE, PRESETS, GNPSettings
from trainers.gnp.controller import network_controller
from trainers.gnp.genome import START, SUB_NODE, Sarsa, check_networks
from trainers.gnp.network import Network
from trainers.gnp.scoring import accidents, healthy
from trainers.khepera import WallTest, has_walls, training_env, without_unfit
from trainers.racing import best_share, race
from trainers.trainer import Trainer

_FINALISTS = 20
_SMALLEST_ISLAND = 4
_WALL_EPISODES = 4  # Each finalist plays so many.


class GNPTrainer(Trainer):
    name, env_id, presets = "gnp", KHEPERA_V1, PRESETS
    settings_class, individual_class = GNPSettings, Network
    preset_envs: ClassVar[Mapping[str, str]] = {"paper": KHEPERA}
    state_names = ("ranked",)
    held_out_episodes = 32  # Each setup has so many.

    def __init__(self, settings: GNPSettings, env: TrainingEnv) -> None:
        varied = training_env(settings, env)
        super().__init__(settings, env)
        self._breeder = Breeder(settings, alphabet_of(env, settings.skew, settings.least_threshold))
        self.ranked = np.zeros(self._breeder.shape, SUB_NODE)
        alpha, epsilon = (settings.alpha, settings.epsilon) if settings.learning else (0.0, 0.0)
        self._sarsa = Sarsa(alpha, settings.gamma, epsilon)
        counts_walls = settings.count_walls and has_walls(env)
        self._walls = WallTest(env, _FINALISTS * _WALL_EPISODES) if counts_walls else None

        self._early = healthy(settings.episodes)
        self._late = accidents(env, settings.episodes) if settings.accidents else self._early
        cycle = self._late.cycle
        self.training = varied.evaluator(self._late.setups, settings.population)
        validation = cycle * settings.validation_episodes
        self._validation = varied.evaluator(validation, 1, Purpose.VALIDATION)
        self._held_out = env.evaluator(cycle * self.held_out_episodes, 1, Purpose.HELD_OUT)

    def step(self, generation: int, generator: np.random.Generator) -> dict[str, float]:
        if generation == 0:
            return self.rank(self._breeder.random_networks(generator), generation)
        children = np.empty_like(self.ranked)
        for island in self._islands(generation - 1):
            children[island] = self._breeder.breed(self.ranked.take(island, axis=0), generator)
        return self.rank(children, generation)

    def rank(self, networks: Array, generation: int) -> dict[str, float]:
        settings, everything = self.settings, len(self._late.setups)
        self.training.draw(generation)
        schedule = self._early if generation < settings.first_accident else self._late
        episodes = range(0, everything, everything // len(schedule.setups))
        rounds = schedule.rounds if settings.survival < 1 else [len(episodes)]
        rewarded = not (settings.withholding and generation % 2)
        # What they learn without a reward is not passed on.
        controller = self._controller(networks, rewarded, teacher=0 if rewarded else -1)
        order, fitness, rates = np.empty(len(networks), int), *np.empty((2, len(networks)))
        for island in (islands := self._islands(generation)):
            survivors = best_share(settings.survival, elites_of(len(island)))
            ranks, fitness[island], results = race(
                self.training, controller, island, rounds, schedule.fitness, survivors, episodes
            )
            order[island] = island[ranks]
            rates[island] = results["score"].sum(axis=1) / results["steps"].sum(axis=1)
        networks["q"][:, :START] = controller.params.learned.reshape(networks.shape)[:, :START]
        self.ranked, leaders = networks.take(order, axis=0), order[: len(islands)]
        best = leaders[np.argmax(fitness[leaders])]
        return {
            "fitness/best": fitness[best],
            "fitness/mean": fitness.mean(),
            "reward_per_step/best": rates[best],
            "reward_per_step/mean": rates.mean(),
            "population/diversity": (networks["next"] != networks["next"][best]).mean(),
            "population/genome_size": len(self._network(networks[best]).reachable()),
        }

    def champion(self) -> Network:
        finalists = self.ranked[:_FINALISTS]
        fitness = sum(
            self._late.fitness(self._validation.run(self._controller(finalists, rewarded)))
            for rewarded in ([True, False] if self.settings.withholding else [True])
        )
        order = np.argsort(-fitness, kind="stable")
        if self._walls:  # Rocking on one spot can earn a reward too.
            seeds = derive_seeds(Purpose.VALIDATION, _WALL_EPISODES, self.settings.seed)
            covered = self._walls.covered(self._controller(finalists), order, seeds)
            order = order[covered >= covered.max() / 2]
        return self._network(finalists[order[0]].copy())

    def held_out(self, champion: Network) -> dict[str, float]:
        controller = self._controller(champion.nodes[None])
        results = self._held_out.run(controller).reshape(-1, len(self._late.cycle))
        rates = (results["score"].sum(axis=0) / results["steps"].sum(axis=0)).tolist()
        scores = {"reward_per_step": rates[0], "return": float(results["score"][:, 0].mean())}
        if self._walls:
            seeds = derive_seeds(Purpose.HELD_OUT, self.held_out_episodes, self.settings.seed)
            scores["wall_covered"] = self._walls.covered(controller, np.zeros(1, int), seeds).item()
        return scores | ({"worst_dead_sensor": min(rates[1:])} if rates[1:] else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        check_networks(self.ranked, self.settings.judgment_nodes, self.env.interface)

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        return (
            without_unfit(PRESETS[name], env) if isinstance(env.task, Khepera) else ELSEWHERE[name]
        )

    def _network(self, nodes: Array) -> Network:
        judgments, interface = self.settings.judgment_nodes, self._breeder.alphabet.ports
        return Network(nodes, judgments, self._sarsa, interface)

    def _controller(self, networks: Array, rewarded: bool = True, teacher: int = -1) -> Controller:
        sarsa = self._sarsa._replace(rewarded=rewarded)
        return network_controller(networks, self.settings.judgment_nodes, sarsa, teacher)

    def _islands(self, generation: int) -> list[Array]:
        """Islands are interleaved, so the best of each lead the ranking."""
        settings = self.settings
        islands = settings.islands if generation < settings.first_accident // 2 else 1
        islands = min(islands, settings.population // _SMALLEST_ISLAND)
        return [np.arange(first, settings.population, islands) for first in range(islands)]
