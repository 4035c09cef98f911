"""Generated layouts: clutter, scattered over an arena."""

import dataclasses

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.clutter import LAYOUTS_TRIED, WALLED_OFF, Clutter, lay_out
from gym_robust_nav.geometry.neighbours import neighbour_list
from gym_robust_nav.geometry.reachability import plan_search
from gym_robust_nav.geometry.scene import DRAFT, Scene, build_variants
from gym_robust_nav.maps.arenas import field
from gym_robust_nav.maps.base import positive
from gym_robust_nav.maps.clutter import clutter_pieces
from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.shapes import numbers
from gym_robust_nav.settings import whole_number

FIELD_COVERAGE = 0.2
_GAP = 2.2  # It is in robot radii.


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
    variants = build_variants(scene, 0)
    search = plan_search(scene, variants, bare.start[:2], bare.target)
    clutter = clutter_of(scene, 0, gap, np.array([bare.start[:2], bare.target]))
    check_layout(
        lay_out(scene, variants, DRAFT, clutter, search, np.uint64(layout), 0),
        scene,
        clutter,
        coverage,
    )
    return arena.with_offsets(variants.offsets[DRAFT])


def clutter_of(scene: Scene, first: int, gap: float | None, keep_out: Array) -> Clutter:
    """For the obstacles from number `first` on."""
    gap = _GAP * scene.radius if gap is None else float(gap)
    return Clutter(first, gap, keep_out, neighbour_list(scene))


def check_layout(failure: int, scene: Scene, clutter: Clutter, coverage: float) -> None:
    """Raise an error for what `lay_out` returned, unless it succeeded."""
    options = f"with coverage={coverage:g} and gap={clutter.gap:g}"
    if failure == WALLED_OFF:
        raise ValueError(
            f"the target is walled off in each of {LAYOUTS_TRIED} layouts {options}: lower "
            "coverage or widen gap"
        )
    if failure:
        pieces = len(scene.bodies) - clutter.first
        raise ValueError(
            f"only {pieces - failure:,} of {pieces:,} obstacles fit {options}: lower either"
        )
