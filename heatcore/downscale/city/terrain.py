"""The ground beneath a surface model."""

from functools import partial

import numpy as np
from scipy import ndimage

from heatcore.downscale.city.blocks import blocks_of, in_blocks
from heatcore.io.errors import InputError
from heatcore.io.grid import Array
from heatcore.io.progress import Progress, quiet
from heatcore.scene.filters import block_mean, blur, enlarge

BLOCK_M = 2.0
RADII_M = (*range(2, 40, 2), *range(40, 101, 4))  # so a roof may be 200 m across
STEP_M, SLOPE = 0.3, 0.1
LEDGE_M, STOREY_M = 1.0, 2.5  # a drop between these may be a bank or a low roof
ROAD_M2 = 1500.0  # above such a drop, a smooth surface this large is taken for a road
PIT_M = 3.0  # a block this far below the others near it is a false echo
ROAD_SLOPE, HILL_SLOPE = 0.15, 0.6
GROUNDED_SHARE = 0.25
SWELL_M = 30.0
FLAT_M = 8.0  # less relief than this needs no levelling
REACH_M = 256.0  # of the widest opening, with some to spare
ROUNDS = 8
TYPICAL_LIMIT_M = 100.0


def check_metres(heights_m: Array, name: str) -> None:
    """Of the things that stand on the ground."""
    if len(heights_m) >= 5 and (typical_m := np.median(heights_m)) > TYPICAL_LIMIT_M:
        raise InputError(
            f"{name} gives buildings that are typically {typical_m:,.0f} m high, so its "
            "heights may be centimetres or feet; save it in metres, or give --z-unit."
        )


def fill_smoothly(values: Array) -> Array:
    """Stretch a membrane over the gaps, from coarse cells to fine ones."""
    if not np.isnan(values).any() or values.size == 1:
        return values
    coarse, filled = fill_smoothly(block_mean(values, 2)), np.empty_like(values)
    for block in blocks_of(values.shape, ROUNDS + 2):
        known = values[block.read]
        below = coarse[tuple(slice(each.start // 2, (each.stop + 1) // 2) for each in block.read)]
        part = np.where(missing := np.isnan(known), enlarge(below, 2, known.shape), known)
        for _ in range(ROUNDS):
            np.copyto(part, ndimage.uniform_filter(part, 3, mode="nearest"), where=missing)
        filled[block.own] = part[block.kept]
    return filled


def _block_min(values: Array, factor: int) -> Array:
    for axis in (0, 1):
        values = np.fmin.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
    return values


def _filtered(lowest_m: Array, block_m: float) -> tuple[Array, Array]:
    """The blocks that are surely ground, and those that may be.

    As the window of an opening grows, a hill sinks bit by bit, but a roof drops at once.
    """
    surface_m = np.nan_to_num(lowest_m, nan=np.inf)
    third_m = ndimage.rank_filter(surface_m, 2, 7, mode="nearest")
    surface_m[np.isfinite(third_m) & (surface_m < third_m - PIT_M)] = np.inf
    surely, maybe, before_m = np.isfinite(surface_m), np.isfinite(surface_m), surface_m
    for radius_m in RADII_M:
        side = 2 * round(radius_m / block_m) + 1
        eroded_m = ndimage.minimum_filter(surface_m, side, mode="nearest")
        opened_m = ndimage.maximum_filter(eroded_m, side, mode="nearest")
        surely &= before_m <= opened_m + min(STEP_M + SLOPE * radius_m, LEDGE_M)
        surely &= surface_m <= opened_m + STEP_M + 2 * SLOPE * radius_m
        maybe &= before_m <= opened_m + STOREY_M
        before_m = opened_m
    return surely, maybe


def _grounded(dsm_m: Array, is_open: Array, rise_m: float, *rules: tuple[Array, float]) -> Array:
    """Open patches whose 3 × 3 cells differ by under `rise_m`, and that lie well on the ground.

    Each rule is a guess at the ground, and the fewest cells of a patch that may rest on it.
    """
    known_m = np.where(np.isnan(dsm_m), rules[0][0], dsm_m)
    patches, count = ndimage.label(is_open & (ndimage.morphological_gradient(known_m, 3) < rise_m))
    sizes, reached = np.bincount(patches.ravel()), np.zeros(count + 1, bool)
    for ground_m, fewest_cells in rules:
        low = np.bincount(patches[np.abs(known_m - ground_m) < STEP_M], minlength=count + 1)
        reached |= (low > GROUNDED_SHARE * sizes) & (sizes >= fewest_cells)
    reached[0] = False
    return reached[patches]


def _lie_of_the_land(lowest_m: Array, surely: Array, block_m: float) -> Array:
    """A plane through a first guess at the ground, and the broad swells above and below that."""
    places = np.indices(lowest_m.shape, np.float32)
    places -= places[:, surely].mean(1)[:, None, None]
    level_m = lowest_m[surely].mean()
    slopes = np.linalg.lstsq(places[:, surely].T, lowest_m[surely] - level_m)[0]
    plane_m = level_m + np.tensordot(slopes, places, 1)
    swells_m = fill_smoothly(np.where(surely, lowest_m - plane_m, np.nan))
    return plane_m + blur(swells_m, SWELL_M / block_m)


def rough_ground(dsm_m: Array, cell_m: float, progress: Progress = quiet) -> Array:
    """The ground by a progressive morphological filter (Zhang and others 2003).

    The filter takes a viaduct for a roof, so smooth surfaces that join the ground are put back.
    Its only gaps are blocks with no survey in reach.
    """
    work, halo_cells = partial(_rough_block, cell_m=cell_m), round(REACH_M / cell_m)
    return in_blocks(work, [dsm_m], halo_cells, progress, "Finding the ground")[0]


def _rough_block(layers: list[Array], cell_m: float) -> list[Array]:
    (dsm_m,) = layers
    if np.isnan(dsm_m).all():
        return layers
    factor = max(1, round(BLOCK_M / cell_m))
    block_m, lowest_m, land_m = factor * cell_m, _block_min(dsm_m, factor), np.zeros(1, np.float32)
    surely, maybe = _filtered(lowest_m, block_m)
    if np.ptp(hills_m := _lie_of_the_land(lowest_m, surely, block_m)) > FLAT_M:
        land_m = enlarge(hills_m, factor, dsm_m.shape)
        dsm_m = dsm_m - land_m  # or the filter would shave each slope's upper edge
        surely, maybe = _filtered(lowest_m := _block_min(dsm_m, factor), block_m)

    def through(blocks: Array, others_m: Array | float = np.nan) -> Array:
        return enlarge(fill_smoothly(np.where(blocks, lowest_m, others_m)), factor, dsm_m.shape)

    rules = (through(surely), 0), (through(maybe), ROAD_M2 / cell_m**2)
    is_road = _grounded(dsm_m, np.isfinite(dsm_m), 2 * cell_m * ROAD_SLOPE, *rules)
    return [land_m + through(surely, _block_min(np.where(is_road, dsm_m, np.nan), factor))]


def bare_ground(dsm_m: Array, rough_m: Array, is_covered: Array, cell_m: float) -> Array:
    """The cells where the surface is the ground, once roofs and trees are known.

    Open slopes that rise smoothly from the rough ground are ground too, however high they go.
    """
    is_open = np.isfinite(dsm_m) & ~ndimage.maximum_filter(is_covered, 3)
    is_ground = is_open & (dsm_m < rough_m + STEP_M) & (dsm_m > rough_m - PIT_M)
    return is_ground | _grounded(dsm_m, is_open, 2 * cell_m * HILL_SLOPE, (rough_m, 0))
