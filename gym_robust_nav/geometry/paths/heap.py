"""A binary heap for kernels, which cannot allocate."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline


class Heap(NamedTuple):
    keys: Array
    items: Array
    size: Array  # one number


def new_heap(room: int) -> Heap:
    return Heap(np.empty(room), np.empty(room, np.int64), np.zeros(1, np.int64))


@inline
def push(heap: Heap, key: float, item: int) -> None:
    heap.size[0] += 1
    _rise(heap, heap.size[0] - 1, key, item)


@inline
def pop(heap: Heap) -> tuple[float, int]:
    """The least key, and its item."""
    heap.size[0] -= 1
    least, last, hole = (heap.keys[0], heap.items[0]), heap.size[0], 0
    while 2 * hole + 1 < last:  # the hole sinks to the bottom, and the last entry rises from there
        below = 2 * hole + 1
        below += (below + 1 < last) & (heap.keys[below + 1] < heap.keys[below])
        heap.keys[hole], heap.items[hole] = heap.keys[below], heap.items[below]
        hole = below
    _rise(heap, hole, heap.keys[last], heap.items[last])
    return least


@inline
def _rise(heap: Heap, hole: int, key: float, item: int) -> None:
    while hole and heap.keys[(hole - 1) >> 1] > key:
        above = (hole - 1) >> 1
        heap.keys[hole], heap.items[hole] = heap.keys[above], heap.items[above]
        hole = above
    heap.keys[hole], heap.items[hole] = key, item
