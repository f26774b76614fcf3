"""The ground beneath a surface model."""

import numpy as np
from scipy import ndimage

from heatcore.io.grid import Array
from heatcore.scene.filters import block_mean, enlarge

BLOCK_M = 2.0
RADII_M = (*range(2, 40, 2), *range(40, 101, 4))  # so a roof may be 200 m across
STEP_M, SLOPE, WALL_M = 0.3, 0.1, 1.4
PIT_M = 3.0  # a block this far below the others near it is a false echo
ROAD_SLOPE, HILL_SLOPE = 0.15, 0.6
GROUNDED_SHARE = 0.25


def fill_smoothly(values: Array) -> Array:
    """Stretch a membrane over the gaps, from coarse cells to fine ones."""
    missing = np.isnan(values)
    if not missing.any() or values.size == 1:
        return values
    filled = np.where(
        missing, enlarge(fill_smoothly(block_mean(values, 2)), 2, values.shape), values
    )
    for _ in range(8):
        np.copyto(filled, ndimage.uniform_filter(filled, 3, mode="nearest"), where=missing)
    return filled


def _block_min(values: Array, factor: int) -> Array:
    for axis in (0, 1):
        values = np.fmin.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
    return values


def rough_ground(dsm_m: Array, cell_m: float) -> Array:
    """The ground by a progressive morphological filter (Zhang and others 2003), without gaps.

    As the window of an opening grows, a hill sinks bit by bit, but a roof drops at once. So does a
    viaduct, which is told from a roof by the gentle road that leads up to it.
    """
    factor = max(1, round(BLOCK_M / cell_m))
    lowest_m = _block_min(dsm_m, factor)
    surface_m = np.nan_to_num(lowest_m, nan=np.inf)
    third_m = ndimage.rank_filter(surface_m, 2, 7, mode="nearest")
    surface_m[np.isfinite(third_m) & (surface_m < third_m - PIT_M)] = np.inf
    is_ground, before_m = np.isfinite(surface_m), surface_m
    for radius_m in RADII_M:
        side = 2 * round(radius_m / (factor * cell_m)) + 1
        eroded_m = ndimage.minimum_filter(surface_m, side, mode="nearest")
        opened_m = ndimage.maximum_filter(eroded_m, side, mode="nearest")
        is_ground &= before_m <= opened_m + min(STEP_M + SLOPE * radius_m, WALL_M)
        is_ground &= surface_m <= opened_m + STEP_M + 2 * SLOPE * radius_m
        before_m = opened_m
    filtered_m = np.where(is_ground, lowest_m, np.nan)
    rough_m = enlarge(fill_smoothly(filtered_m), factor, dsm_m.shape)
    is_road = _rising_from_ground(dsm_m, rough_m, np.isfinite(dsm_m), 2 * cell_m * ROAD_SLOPE)
    roads_m = _block_min(np.where(is_road, dsm_m, np.nan), factor)
    return enlarge(fill_smoothly(np.where(is_ground, lowest_m, roads_m)), factor, dsm_m.shape)


def _rising_from_ground(dsm_m: Array, rough_m: Array, is_open: Array, rise_m: float) -> Array:
    """Open patches whose 3 × 3 cells differ by under `rise_m`, and that lie well on the ground."""
    known_m = np.where(np.isnan(dsm_m), rough_m, dsm_m)
    patches, count = ndimage.label(is_open & (ndimage.morphological_gradient(known_m, 3) < rise_m))
    low = np.bincount(patches[np.abs(known_m - rough_m) < STEP_M], minlength=count + 1)
    reached = low > GROUNDED_SHARE * np.bincount(patches.ravel())
    reached[0] = False
    return reached[patches]


def bare_ground(dsm_m: Array, rough_m: Array, is_covered: Array, cell_m: float) -> Array:
    """The surface where it is the ground, and NaN elsewhere, once roofs and trees are known.

    Open slopes that rise smoothly from the rough ground are ground too, however high they go.
    """
    is_open = np.isfinite(dsm_m) & ~ndimage.maximum_filter(is_covered, 3)
    is_ground = is_open & (dsm_m < rough_m + STEP_M) & (dsm_m > rough_m - PIT_M)
    is_ground |= _rising_from_ground(dsm_m, rough_m, is_open, 2 * cell_m * HILL_SLOPE)
    return np.where(is_ground, dsm_m, np.nan) if is_ground.any() else rough_m
