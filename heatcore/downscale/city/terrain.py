"""The ground beneath a surface model."""

import numpy as np
from scipy import ndimage

from heatcore.io.grid import Array
from heatcore.scene.filters import block_mean, enlarge

BLOCK_M = 2.0
RADII_M = (*range(2, 40, 2), *range(40, 101, 4))  # so a roof may be 200 m across
STEP_M, SLOPE, WALL_M = 0.3, 0.15, 2.5
PIT_M = 3.0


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

    As the window of an opening grows, a hill sinks bit by bit, but a roof drops at once.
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
    return enlarge(fill_smoothly(np.where(is_ground, lowest_m, np.nan)), factor, dsm_m.shape)
