"""Makes programs: at random, by crossover and by mutation."""

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, inline, kernel, routine
from trainers.gp.config import GPSettings
from trainers.gp.genome import ARITY, END, FUNCTIONS, IF_AND, TERMINALS, capacity, subtree_end

_LEAF_CHANCE = 1 / 3


def random_programs(settings: GPSettings, generator: np.random.Generator) -> Array:
    trees = np.full((settings.population, capacity(settings.depth)), END, np.uint8)
    _grow_all(trees, settings.depth, _keys(generator, len(trees)), _stack(settings))
    return trees


def breed(ranked: Array, settings: GPSettings, generator: np.random.Generator) -> Array:
    """The parents, then a child of each ordered pair of them, then their mutants."""
    parents = ranked[: settings.parents]
    trees = np.full((settings.population, parents.shape[1]), END, np.uint8)
    trees[: len(parents)] = parents
    levels, heights = np.zeros((2, *parents.shape), np.int8)
    keys = _keys(generator, len(trees))
    _breed(trees, levels, heights, settings.depth, keys, _stack(settings))
    return trees


def _keys(generator: np.random.Generator, count: int) -> Array:
    return generator.integers(2**64, size=count, dtype=np.uint64)


def _stack(settings: GPSettings) -> Array:
    return np.zeros(4 * settings.depth, np.int64)


@kernel
def _grow_all(trees: Array, depth: int, keys: Array, stack: Array) -> None:
    for i in range(len(trees)):
        _grow(trees[i], 0, depth, True, keys[i], stack)


@kernel
def _breed(
    trees: Array, levels: Array, heights: Array, depth: int, keys: Array, stack: Array
) -> None:
    parents = len(levels)
    for parent in range(parents):
        _measure(trees[parent], levels[parent], heights[parent], stack)
    for child in range(parents, len(trees)):
        mother, father = child % parents, (child % parents + child // parents) % parents
        tree, key = trees[mother], keys[child]
        size = subtree_end(tree, 0)
        cut = rng.between(rng.draw(key, 0), 0, size - 1)
        room = depth - levels[mother, cut] + 1
        end = _copy(tree, 0, cut, trees[child], 0)
        if child < parents * parents:
            root = _subtree_that_fits(trees[father], heights[father], room, rng.draw(key, 1))
            end = _copy(trees[father], root, subtree_end(trees[father], root), trees[child], end)
        else:
            end = _grow(trees[child], end, room, cut == 0, rng.draw(key, 1), stack)
        _copy(tree, subtree_end(tree, cut), size, trees[child], end)


@routine
def _grow(tree: Array, end: int, levels: int, branch: bool, key: rng.Key, stack: Array) -> int:
    """Append a random tree of at most `levels` levels; with `branch`, its root is a function."""
    stack[0], waiting = levels, 1
    while waiting:
        waiting -= 1
        room, chance = stack[waiting], rng.draw(key, end)
        if room == 1 or (not branch and rng.second_uniform(chance) < _LEAF_CHANCE):
            tree[end] = rng.between(chance, 0, TERMINALS - 1)
        else:
            tree[end] = IF_AND + rng.between(chance, 0, FUNCTIONS - 1)
        for _ in range(ARITY[tree[end]]):
            stack[waiting] = room - 1
            waiting += 1
        branch = False
        end += 1
    return end


@inline
def _measure(tree: Array, levels: Array, heights: Array, stack: Array) -> None:
    """Each node's level, which is 1 at the root, and the height of its subtree."""
    size = subtree_end(tree, 0)
    stack[0], waiting = 1, 1
    for node in range(size):
        waiting -= 1
        levels[node] = stack[waiting]
        for _ in range(ARITY[tree[node]]):
            stack[waiting] = levels[node] + 1
            waiting += 1
    for node in range(size):
        for below in range(node, subtree_end(tree, node)):
            heights[node] = max(heights[node], levels[below] - levels[node] + 1)


@inline
def _subtree_that_fits(tree: Array, heights: Array, room: int, key: rng.Key) -> int:
    size, attempt = subtree_end(tree, 0), 0
    while True:  # most nodes are leaves, which always fit
        root = rng.between(rng.draw(key, attempt), 0, size - 1)
        if heights[root] <= room:
            return root
        attempt += 1


@inline
def _copy(source: Array, first: int, last: int, tree: Array, end: int) -> int:
    for i in range(last - first):
        tree[end + i] = source[first + i]
    return end + last - first
