"""Generated layouts: clutter, scattered over an arena."""

import dataclasses
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.maps.arenas import field
from gym_robust_nav.maps.base import positive
from gym_robust_nav.maps.clutter import clutter_pieces
from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.shapes import numbers
from gym_robust_nav.settings import whole_number
from gym_robust_nav.sim.links import Trip
from gym_robust_nav.sim.neighbours import neighbour_list
from gym_robust_nav.sim.passage import is_open, plan_trip
from gym_robust_nav.sim.scatter import Clutter, scatter
from gym_robust_nav.sim.scene import DRAFT, Scene, Worlds, build_worlds

FIELD_COVERAGE = 0.2
_GAP = 2.2  # in robot radii, like the next
_MARGIN = 8.0
_LAYOUTS_TRIED = 64
_NEARLY = 8  # with more pieces left over than this, another try would not help
_REDRAW = 2**48  # added to the number of the episode, which never gets this far


class Recipe(NamedTuple):
    first: int  # the obstacles from this one on are clutter
    coverage: float
    gap: float | None


def generate_layout(
    layout: int = 0,
    *,
    size: tuple[float, float] | None = None,
    coverage: float = FIELD_COVERAGE,
    gap: float | None = None,
    radius: float = 5.0,
) -> Map:
    """The original world that `RobustNav-v0` makes from these keywords, for its robot's radius."""
    radius = positive("radius", radius)
    layout = whole_number("layout", layout, 0, 2**63 - 1)
    if not 0 <= numbers("coverage", coverage, "a number", ()) <= 1:
        raise ValueError(f"coverage must be from 0 to 1, not {coverage!r}")
    if gap is not None and numbers("gap", gap, "a number", ()) < 0:
        raise ValueError(f"gap must be 0 or more, not {gap!r}")
    bare = field(radius, size)
    assert bare.start and bare.target
    arena = dataclasses.replace(bare, obstacles=clutter_pieces(bare, coverage, radius))
    scene = arena.scene(radius, 2 * radius)
    worlds = build_worlds(scene, 0)
    kept = np.array([bare.start[:2], bare.target])
    trip = plan_trip(scene, worlds, bare.start[:2], bare.target)
    lay_out(scene, worlds, Recipe(0, coverage, gap), kept, trip, layout, 0)
    return arena.with_offsets(worlds.offsets[DRAFT])


def lay_out(
    scene: Scene,
    worlds: Worlds,
    recipe: Recipe,
    kept: Array,
    trip: Trip | None,
    seed: int,
    episode: int,
) -> None:
    """Scatter the clutter into the world `DRAFT`, well clear of the points `kept` [n, xy].

    A layout that nearly fits, or that leaves no way for the trip, is drawn again.
    """
    gap = _GAP * scene.radius if recipe.gap is None else float(recipe.gap)
    clutter = Clutter(recipe.first, gap, _MARGIN * scene.radius, kept, neighbour_list(scene))
    options = f"with coverage={recipe.coverage:g} and gap={gap:g}"
    for attempt in range(_LAYOUTS_TRIED):
        draw = episode + attempt * _REDRAW
        if left_over := scatter(scene, worlds, DRAFT, clutter, np.uint64(seed), draw):
            if left_over <= _NEARLY and attempt + 1 < _LAYOUTS_TRIED:
                continue
            pieces = len(scene.bodies) - recipe.first
            raise ValueError(
                f"only {pieces - left_over:,} of {pieces:,} obstacles fit {options}: lower either"
            )
        if trip is None or is_open(scene, worlds, DRAFT, trip):
            return
    raise ValueError(
        f"the target is walled off in each of {_LAYOUTS_TRIED} layouts {options}: lower coverage "
        "or widen gap"
    )
