"""Runs the search for many starts, targets and variants of one scene."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.paths.corners import START, TARGET, list_corners, with_shapes
from gym_robust_nav.geometry.paths.tangents import new_search, search_world
from gym_robust_nav.geometry.scene import Scene, Variants
from gym_robust_nav.threads import run_threads

Problem = Sequence[float]  # It holds a variant, and then x and y of the start and of the target.


def shortest_lengths(
    scene: Scene, variants: Variants, problems: Sequence[Problem], work: int, threads: int = 1
) -> Array:
    """A length is NaN if there is no way, or if the search weighs more than `work` tangents."""
    corners, waiting = list_corners(scene), deque(enumerate(problems))
    lengths = np.empty(len(problems))

    def solve(thread: int) -> None:
        search = new_search(scene, *corners, work)
        try:
            with suppress(IndexError):  # None is waiting any more.
                while True:
                    i, (variant, *ends) = waiting.popleft()
                    if variants.shapes is not None:
                        blocks = variants.shapes.blocks[int(variant)]
                        count = variants.shapes.counts[int(variant)]
                        search = new_search(
                            scene, *with_shapes(*corners, blocks, count, scene.radius), work
                        )
                    search.originals[:2, [START, TARGET]] = np.reshape(ends, (2, 2)).T
                    lengths[i] = search_world(scene, variants, int(variant), search)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop too.

    run_threads(min(threads, len(problems)), solve)
    return lengths
