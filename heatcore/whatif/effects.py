"""What a plan does in and around each of its shapes, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from heatcore.io.geometry import area_m2
from heatcore.io.grid import Array, Window
from heatcore.whatif.measures import MEASURES
from heatcore.whatif.placing import Placed, coverage
from heatcore.whatif.response import THERMAL_SIGMA_M
from heatcore.whatif.roofs import RELATIVE_DOUBT
from heatcore.whatif.tile import TileView

AROUND_M = 300.0
THERMAL_CELL_M = 100.0
Z_80 = 1.2816
KEPT_BY_SMALLEST_SQUARE = 0.5  # of its own change, by the smallest that ranges are calibrated on
MOST_ROOM = 0.6  # of a district, for trees or for roofs

_BORROWED = {"lake": "open water", "park": "woodland", "buildings": "built-up ground"}


@dataclass(frozen=True)
class Change:
    """A mean change and its 80% range."""

    mean_k: float
    low_k: float
    high_k: float

    @classmethod
    def of(cls, mean_k: float, half_width_k: float) -> "Change":
        return cls(mean_k, mean_k - half_width_k, mean_k + half_width_k)


@dataclass(frozen=True)
class ShapeEffect:
    """The whole plan's change at one shape; None where there is no ground to average over."""

    name: str
    kind: str
    area_ha: float  # on the tile, and not under a later shape
    changed_share: float = 0.0  # of that area, what was not already of this kind
    below_thermal_resolution: bool = False
    surface_inside: Change | None = None
    air_inside: Change | None = None
    surface_around: Change | None = None
    air_around: Change | None = None
    flags: tuple[str, ...] = ()
    changed_ha: float = 0.0  # what is paid for


def shape_effects(
    tile: TileView, placed: Sequence[Placed], lst_k: Array, air_k: Array
) -> list[ShapeEffect]:
    undrawn = tile.ground.valid.astype(np.float32)
    for item in placed:
        undrawn[item.window] = np.maximum(undrawn[item.window] - item.share, 0)
    shares = zip(placed, tile.painter.new_shares(placed), strict=True)
    return [_effect(tile, item, new, undrawn, lst_k, air_k) for item, new in shares]


def _means(window: Window, weights: Array, *fields: Array) -> list[float]:
    return [float(np.average(field[window], weights=weights)) for field in fields]


def _effect(
    tile: TileView, item: Placed, new: Array, undrawn: Array, lst_k: Array, air_k: Array
) -> ShapeEffect:
    shape, grid, measure = item.shape, tile.ground.grid, MEASURES[item.shape.kind]
    area_ha = area_m2(grid.to_lonlat(item.visible)) / 1e4
    weights = item.share * tile.ground.valid[item.window]
    if not weights.any():
        why = (
            "Lies outside the tile" if not item.on_tile
            else "Lies under later shapes" if item.visible.is_empty
            else "Lies where the tile has no image" if item.share.any()
            else "Too small to see in this tile"
        )  # fmt: skip
        tiny = 0 < area_ha < 1
        return ShapeEffect(shape.name, shape.kind, area_ha, 0, tiny, flags=(f"{why}: no result.",))

    already = tile.painter.already[shape.kind]
    surface_k, inside_air_k, like = _means(item.window, weights, lst_k, air_k, already)
    changed_share = float(new.sum() / weights.sum())
    doubt_k = RELATIVE_DOUBT * abs(surface_k)
    if measure.cover:
        # The thermal footprint dilutes a narrow shape's error as it does its effect.
        kept = ndimage.gaussian_filter(item.share, THERMAL_SIGMA_M / grid.cell_m, mode="constant")
        diluted = min(1, np.average(kept, weights=weights) / KEPT_BY_SMALLEST_SQUARE)
        doubt_k = tile.range_k(measure.cover) * changed_share * float(diluted)
    surface_doubt = doubt_k / max(abs(surface_k), doubt_k, 1e-6)
    mixing = tile.air.facts
    ratio_doubt = math.sinh(Z_80 * mixing["ratio_log_sd"])

    surface_around = air_around = None
    window, ring = coverage(item.visible.buffer(AROUND_M / grid.cell_m, 8), grid.shape)
    if (ring := ring * undrawn[window]).sum() > 1:
        near_k, near_air_k = _means(window, ring, lst_k, air_k)
        # An error inside shows around the shape too, as far as the thermal footprint smears it.
        smeared = item.visible.length * THERMAL_SIGMA_M / grid.cell_m / math.sqrt(2 * math.pi)
        near_doubt_k = max(abs(near_k) * surface_doubt, doubt_k * smeared / float(ring.sum()))
        carried_k = max(abs(near_air_k) * surface_doubt, near_doubt_k * mixing["ratio"])
        surface_around = Change.of(near_k, near_doubt_k)
        air_around = Change.of(near_air_k, math.hypot(carried_k, near_air_k * ratio_doubt))

    narrow = item.visible.buffer(-0.495 * THERMAL_CELL_M / grid.cell_m).is_empty
    small = area_ha < 0.995
    checks = {
        f"{'Under 1 ha' if small else 'Narrower than 100 m'}, below the thermal resolution of "
        "the satellite: take these figures as rough.": small or narrow,
        "Part of it lies outside the tile and is not counted.": item.on_tile < 0.99,
        "Part of it lies where the tile has no image and is not counted.": (
            weights.sum() < 0.95 * item.share.sum()
        ),
        f"{like:.0%} of this ground is already {measure.already} and stays as it is.": (like > 0.5),
        f"This tile has too little {_BORROWED.get(measure.cover or '')} to learn from, so other "
        "cities stand in and the range may be too narrow.": measure.cover in tile.painter.borrowed,
        "This tile has no lake to learn from, so its sea or river stands in; a pond may stay "
        "warmer.": shape.kind == "lake" and tile.painter.only_open_water,
        "This goes against the usual effect of such a shape: check what it replaces and what "
        "lies next to it.": (surface_k if measure.cools else -surface_k) > 0.5,
        f"{measure.label} on {shape.intensity:.0%} of the ground is more than a district has room "
        f"for; {measure.usual_intensity:.0%} is ambitious.": (
            measure.usual_intensity < MOST_ROOM < shape.intensity and area_ha > 5 and not narrow
        ),
    }
    air_doubt_k = math.hypot(doubt_k * mixing["ratio"], inside_air_k * ratio_doubt)
    return ShapeEffect(
        name=shape.name,
        kind=shape.kind,
        area_ha=area_ha,
        changed_share=changed_share,
        below_thermal_resolution=small or narrow,
        surface_inside=Change.of(surface_k, doubt_k),
        air_inside=Change.of(inside_air_k, air_doubt_k),
        surface_around=surface_around,
        air_around=air_around,
        flags=tuple(flag for flag, holds in checks.items() if holds),
        changed_ha=area_ha * float(new.sum() / item.share.sum()),
    )


def air_by_distance(tile: TileView, item: Placed, air_k: Array) -> tuple[Array, Array]:
    """Distances from a shape's edge, and the mean change in air in the ring at each."""
    grid, distances_m, means_k = tile.ground.grid, [], []
    for outer_m in range(100, 1100, 100):
        outer, inner = (item.visible.buffer(m / grid.cell_m) for m in (outer_m, outer_m - 100))
        window, ring = coverage(outer.difference(inner), grid.shape)
        if (ring := ring * tile.ground.valid[window]).any():
            distances_m.append(outer_m - 50)
            means_k += _means(window, ring, air_k)
    return np.array(distances_m), np.array(means_k)
