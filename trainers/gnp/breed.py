"""Makes networks: at random, by crossover and by mutation."""

import numpy as np

from gym_robust_nav.jit import Array
from trainers.gnp.alphabet import Alphabet
from trainers.gnp.config import GNPSettings
from trainers.gnp.genome import START, SUB_NODE

_ELITES, _CROSSED = 10 / 300, 170 / 300  # the paper's shares; the rest are mutants
_GENES = ("next", "otherwise", "channel", "value")


class Breeder:
    def __init__(self, settings: GNPSettings, alphabet: Alphabet) -> None:
        self.settings, self.alphabet = settings, alphabet
        self.nodes = settings.judgment_nodes + settings.processing_nodes
        self.shape = settings.population, self.nodes + 1, settings.sub_nodes
        self.elites = max(1, round(_ELITES * settings.population))

    def random_networks(self, generator: np.random.Generator) -> Array:
        """The nodes take the sensors and the actions in turn, so each kind has its share."""
        networks, judgments = np.zeros(self.shape, SUB_NODE), self.settings.judgment_nodes
        actions = np.arange(self.settings.processing_nodes) % len(self.alphabet.levels)
        networks["channel"][:, judgments:START] = actions[:, None]
        everywhere = np.arange(networks.size)
        for gene in _GENES[:-1]:
            self._redraw(networks, gene, everywhere, generator)
        networks["channel"][:, :judgments, 0] = np.arange(judgments) % len(self.alphabet.thresholds)
        self._redraw(networks, "value", everywhere, generator)
        return networks

    def breed(self, ranked: Array, generator: np.random.Generator) -> Array:
        """The elites, then pairs of crossed children, then mutants."""
        size, elites = len(ranked), self.elites
        parents = generator.integers(size, size=(self.settings.tournament, size)).min(axis=0)
        parents[:elites] = range(elites)
        pairs = round(_CROSSED * size / 2)
        mutants = elites + 2 * pairs

        donors = np.repeat(parents[:, None], self.nodes + 1, axis=1)  # [child, node]
        couples = donors[elites:mutants].reshape(2, pairs, -1)
        swapped = generator.random(couples.shape[1:]) < self.settings.crossover_rate
        couples[:] = np.where(swapped, couples[::-1], couples)
        all_nodes = ranked.reshape(-1, ranked.shape[2])
        children = all_nodes.take(donors * (self.nodes + 1) + np.arange(self.nodes + 1), axis=0)

        genes = children[mutants:].size
        for gene in _GENES:
            count = generator.binomial(genes, self.settings.mutation_rate)
            places = generator.choice(genes, count, replace=False, shuffle=False)
            self._redraw(children[mutants:], gene, places, generator)
        return np.asarray(children)

    def _redraw(
        self, networks: Array, gene: str, places: Array, generator: np.random.Generator
    ) -> None:
        """Draw one gene anew in the sub nodes at these flat indices."""
        subs = networks.reshape(-1)
        nodes = places // networks.shape[2] % networks.shape[1]
        judging = places[nodes < self.settings.judgment_nodes]
        if gene == "channel":  # a processing node keeps its wheel
            subs[gene][judging] = generator.integers(
                len(self.alphabet.thresholds), size=len(judging)
            )
        elif gene == "value":
            acting = places[nodes >= self.settings.judgment_nodes]
            for some, choices in (
                (judging, self.alphabet.thresholds),
                (acting, self.alphabet.levels),
            ):
                picks = generator.integers(choices.shape[1], size=len(some))
                subs[gene][some] = choices[subs["channel"][some], picks]
        else:
            subs[gene][places] = generator.integers(self.nodes, size=len(places))
