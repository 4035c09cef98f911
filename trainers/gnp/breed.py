"""Makes networks: at random, by crossover and by mutation."""

import numpy as np
from numpy.random import Generator

from gym_robust_nav._native import Array
from trainers.gnp import mirror
from trainers.gnp.alphabet import Alphabet
from trainers.gnp.config import GNPSettings
from trainers.gnp.genome import START, SUB_NODE

_ELITES, _CROSSED = 10 / 300, 170 / 300  # the paper's shares; the rest are mutants
_CONNECTIONS = ("next", "otherwise")
_GENES = (*_CONNECTIONS, "channel", "value")
_NUDGE = 0.06  # its standard deviation, as a share of the choices
_SIDE_CHANGES = 0.1  # of connections in a mirrored network, for each nudge of a value


def elites_of(population: int) -> int:
    return max(1, round(_ELITES * population))


class Breeder:
    """Its methods take and return whole networks, and work on the nodes that are genes."""

    def __init__(self, settings: GNPSettings, alphabet: Alphabet) -> None:
        self.settings, self.alphabet = settings, alphabet
        nodes = settings.judgment_nodes + settings.processing_nodes
        self.shape = settings.population, nodes + 1, settings.sub_nodes
        self._sides = 2 if settings.mirror else 1
        self._nodes, self._judgments = nodes // self._sides, settings.judgment_nodes // self._sides

    def random_networks(self, generator: Generator) -> Array:
        """The nodes take the sensors and the actions in turn, so each kind has its share."""
        genes = np.zeros((self.shape[0], self._nodes + 1, self.shape[2]), SUB_NODE)
        judging, acting = genes[:, : self._judgments], genes[:, self._judgments : START]
        everywhere = np.arange(genes.size)
        for gene in _GENES[:-1]:
            self._redraw(genes, gene, everywhere, generator)
        judging["channel"][..., 0] = np.arange(self._judgments) % len(self.alphabet.thresholds)
        acting["channel"] = np.arange(acting.shape[1])[:, None] % len(self.alphabet.levels)
        self._redraw(genes, "value", everywhere, generator)
        if self.settings.tying:
            genes[:] = genes[..., :1]
        return self._express(genes)

    def breed(self, ranked: Array, generator: Generator) -> Array:
        """The elites, then pairs of crossed children, then mutants."""
        settings, size, elites = self.settings, len(ranked), elites_of(len(ranked))
        genes = mirror.fold(ranked) if settings.mirror else ranked
        parents = generator.integers(size, size=(settings.tournament, size)).min(axis=0)
        parents[:elites] = range(elites)
        mutants = elites + 2 * round(_CROSSED * size / 2)

        nodes = genes.shape[1]
        donors = np.repeat(parents[:, None], nodes, axis=1)  # [child, node]
        couples = donors[elites:mutants].reshape(2, -1, nodes)
        swapped = generator.random(couples.shape[1:]) < settings.crossover_rate
        couples[:] = np.where(swapped, couples[::-1], couples)
        children = genes.reshape(-1, genes.shape[2]).take(donors * nodes + np.arange(nodes), axis=0)

        for gene in _GENES:
            places = _places(children[mutants:], settings.mutation_rate, generator)
            self._redraw(children[mutants:], gene, places, generator)
            self._tie(children[mutants:], gene, places, generator)
        if settings.nudge_rate:
            self._nudge(children[elites:], generator)
        return self._express(children)

    def _express(self, genes: Array) -> Array:
        return mirror.unfold(genes, self.settings.judgment_nodes) if self.settings.mirror else genes

    def _redraw(self, genes: Array, gene: str, places: Array, generator: Generator) -> None:
        """Draw one gene anew in the sub nodes at these flat indices."""
        subs = genes.reshape(-1)
        if gene in _CONNECTIONS:
            side = subs[gene][places] % self._sides
            subs[gene][places] = side + self._sides * generator.integers(
                self._nodes, size=len(places)
            )
        elif gene == "channel":  # a processing node keeps its wheel
            (judging, thresholds), _ = self._by_type(genes, places)
            subs[gene][judging] = generator.integers(len(thresholds), size=len(judging))
        else:
            for some, choices in self._by_type(genes, places):
                picks = generator.integers(choices.shape[1], size=len(some))
                subs[gene][some] = choices[subs["channel"][some], picks]

    def _nudge(self, genes: Array, generator: Generator) -> None:
        """Move values to nearby ones, and connections to their node's mirror image."""
        subs, rate = genes.reshape(-1), self.settings.nudge_rate
        places = _places(genes, rate, generator)
        for some, choices in self._by_type(genes, places):
            rows = choices[subs["channel"][some]]
            steps = generator.normal(0, _NUDGE * choices.shape[1], len(some))
            values = subs["value"][some, None]
            here = ((rows < values).sum(axis=1) + (rows <= values).sum(axis=1) - 1) // 2
            picks = here + np.sign(steps) * np.ceil(abs(steps))
            subs["value"][some] = rows[
                range(len(some)), picks.clip(0, choices.shape[1] - 1).astype(int)
            ]
        self._tie(genes, "value", places, generator)
        for gene in _CONNECTIONS if self.settings.mirror else ():
            places = _places(genes, _SIDE_CHANGES * rate, generator)
            subs[gene][places] ^= 1
            self._tie(genes, gene, places, generator)

    def _tie(self, genes: Array, gene: str, places: Array, generator: Generator) -> None:
        """Give most changed genes to their node's other sub nodes too."""
        if self.settings.tying:
            tied = places[generator.random(len(places)) < self.settings.tying]
            nodes = genes.reshape(-1, genes.shape[2])[gene]
            nodes[tied // genes.shape[2]] = genes.reshape(-1)[gene][tied, None]

    def _by_type(self, genes: Array, places: Array) -> list[tuple[Array, Array]]:
        """The places in judgment nodes and in the others, each with its choices of values."""
        judging = places // genes.shape[2] % genes.shape[1] < self._judgments
        return [
            (places[judging], self.alphabet.thresholds),
            (places[~judging], self.alphabet.levels),
        ]


def _places(genes: Array, rate: float, generator: Generator) -> Array:
    """Flat indices of sub nodes, each picked with the chance `rate`."""
    count = generator.binomial(genes.size, rate)
    return generator.choice(genes.size, count, replace=False, shuffle=False)
