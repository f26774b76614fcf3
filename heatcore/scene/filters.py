"""Array operations over the last two axes that respect missing cells."""

import numpy as np
from scipy import ndimage

from heatcore.io.grid import Array


def blur(values: Array, sigma_cells: float) -> Array:
    """Gaussian mean of the finite cells nearby; NaN only where there are none."""
    valid = np.isfinite(values)
    total, weight = (
        ndimage.gaussian_filter(layer.astype(np.float32), sigma_cells, axes=(-2, -1))
        for layer in (np.where(valid, values, 0), valid)
    )
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)


def block_mean(values: Array, factor: int) -> Array:
    """Mean of the finite cells in each factor × factor block; edge blocks may be smaller."""
    if factor == 1:
        return values
    valid = np.isfinite(values)
    total, count = np.where(valid, values, 0), valid
    for axis in (-1, -2):
        starts = np.arange(0, values.shape[axis], factor)
        total, count = (np.add.reduceat(a, starts, axis, np.float32) for a in (total, count))
    return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def enlarge(values: Array, factor: int, shape: tuple[int, int]) -> Array:
    """Bilinear inverse of `block_mean` for finite values, cut to `shape`."""
    if factor == 1:
        return values
    for axis, size in zip((-2, -1), shape, strict=True):
        last = values.shape[axis] - 1
        at = np.clip((np.arange(size, dtype=np.float32) + 0.5) / factor - 0.5, 0, last)
        low = at.astype(int)
        part = (at % 1).reshape((-1, 1) if axis == -2 else -1)
        first = values.take(low, axis)
        values = first + part * (values.take(np.minimum(low + 1, last), axis) - first)
    return values


def fill_nearest(values: Array) -> Array:
    """Give each cell that lacks a band the values of the nearest whole one."""
    missing = ~np.isfinite(values).reshape(-1, *values.shape[-2:]).all(0)
    if not missing.any():
        return values
    rows, cols = ndimage.distance_transform_edt(
        missing, return_distances=False, return_indices=True
    )
    return values[..., rows, cols]


def ramp(values: Array, zero_at: float, one_at: float) -> Array:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1).astype(np.float32)
