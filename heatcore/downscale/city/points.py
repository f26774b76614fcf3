"""LAS and LAZ files, read in chunks onto a grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import pyproj
from lazrs import LazrsError
from pyproj.exceptions import CRSError
from scipy import ndimage

from heatcore.downscale.city.blocks import in_blocks
from heatcore.downscale.city.frames import Extent, Reading, horizontal, missing_crs
from heatcore.io.errors import InputError
from heatcore.io.files import Source, source_name
from heatcore.io.grid import Array, Grid
from heatcore.io.progress import Progress, between, quiet
from heatcore.scene.filters import block_mean, fill_nearest

MAX_POINTS = 1_000_000_000
CHUNK_POINTS = 1_000_000
GROUND, HIGH_VEGETATION, BUILDING, NOISE = 2, 5, 6, (7, 18)
SPIKE_M = 25.0  # a lone return this far above all its neighbours is a bird or a cloud

_VERTICAL_CRS_KEY, _VERTICAL_UNIT_KEY = 4096, 4099
_UNITS_M = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


@contextmanager
def _opened(source: Source) -> Iterator[laspy.LasReader]:
    try:
        if isinstance(source, str | Path):
            reader = laspy.open(Path(source).expanduser())
        else:
            source.seek(0)
            reader = laspy.open(source, closefd=False)
        with reader:
            yield reader
    except InputError:
        raise
    except (laspy.LaspyException, LazrsError, OSError, ValueError) as error:
        raise _damaged(source) from error


def _damaged(source: Source) -> InputError:
    return InputError(f"{source_name(source)} is damaged or cut short; download or copy it again.")


def _stated_height_unit_m(header: laspy.LasHeader) -> float | None:
    """From the GeoTIFF keys of LAS 1.2, whose vertical part laspy does not read."""
    directories = header.vlrs.get("GeoKeyDirectoryVlr")
    keys = {key.id: key.value_offset for each in directories for key in each.geo_keys}
    if keys.get(_VERTICAL_UNIT_KEY) in _UNITS_M:
        return _UNITS_M[keys[_VERTICAL_UNIT_KEY]]
    try:
        return pyproj.CRS(keys[_VERTICAL_CRS_KEY]).axis_info[-1].unit_conversion_factor
    except (KeyError, CRSError):
        return None


def _own_crs(header: laspy.LasHeader) -> pyproj.CRS | None:
    try:
        crs = header.parse_crs()
    except CRSError:
        return None
    return crs if crs and (crs.is_projected or crs.is_geographic) else None


def _check_bounds(points: Any, header: laspy.LasHeader, name: str) -> None:
    """The grid is made from the header, so points beyond it would be lost unseen."""
    for values, low, high in zip((points.x, points.y), header.mins, header.maxs, strict=False):
        slack = 0.01 * (high - low)
        if values.min() < low - slack or values.max() > high + slack:
            raise InputError(
                f"{name} has points beyond the bounds in its header; save it again with a LiDAR "
                "tool, which will correct them."
            )


@dataclass(frozen=True)
class Chunk:
    """Points that lie on the grid and are not noise."""

    cells: Array  # flat indices
    z_m: Array
    classes: Array
    is_first: Array
    is_split: Array  # its pulse gave two returns or more


@dataclass(frozen=True)
class PointFile:
    source: Source
    extent: Extent
    count: int
    z_unit_m: float

    @classmethod
    def open(cls, source: Source, reading: Reading) -> "PointFile":
        """From the header alone."""
        name = source_name(source)
        with _opened(source) as reader:
            header = reader.header
        if not 0 < header.point_count <= MAX_POINTS:
            raise InputError(
                f"{name} has {header.point_count:,} points; give a file with from 1 to "
                f"{MAX_POINTS:,}."
            )
        crs = _own_crs(header) or reading.given_crs()
        if crs is None:
            raise missing_crs(name)
        (west, south, _), (east, north, _) = header.mins, header.maxs
        extent = Extent(name, horizontal(crs), (west, south, east, north))
        unit_m = reading.height_unit_m(crs, _stated_height_unit_m(header))
        return cls(source, extent, header.point_count, unit_m)

    def chunks(self, grid: Grid, progress: Progress = quiet) -> Iterator[Chunk]:
        to_grid, read = self.extent.transformer(grid.crs), 0
        with _opened(self.source) as reader:
            for points in reader.chunk_iterator(CHUNK_POINTS):
                read += len(points)
                _check_bounds(points, reader.header, self.extent.name)
                yield self._placed(points, to_grid, grid)
                progress(read / self.count, f"Reading {self.extent.name}")
        if read < self.count:
            raise _damaged(self.source)

    def _placed(self, points: Any, to_grid: pyproj.Transformer, grid: Grid) -> Chunk:
        x, y = to_grid.transform(np.asarray(points.x), np.asarray(points.y), inplace=True)
        corner, (height, width) = grid.transform, grid.shape
        rows, cols = (y - corner.f) / corner.e, (x - corner.c) / corner.a
        classes = np.asarray(points.classification)
        keep = (rows >= 0) & (rows <= height) & (cols >= 0) & (cols <= width)
        keep &= ~np.isin(classes, NOISE) & (np.asarray(points.withheld) == 0)
        rows = np.minimum(rows[keep].astype(np.intp), height - 1)
        cols = np.minimum(cols[keep].astype(np.intp), width - 1)
        return Chunk(
            rows * width + cols,
            (np.asarray(points.z)[keep] * self.z_unit_m).astype(np.float32),
            classes[keep],
            np.asarray(points.return_number)[keep] <= 1,
            np.asarray(points.number_of_returns)[keep] > 1,
        )


@dataclass(frozen=True)
class Returns:
    """For each cell, NaN where it has no such point."""

    top_m: Array
    ground_m: Array  # the lowest point classed as ground
    crown_m: Array  # the highest first return of a split pulse, or point classed as high vegetation
    class_counts: Array


def gather(files: list[PointFile], grid: Grid, progress: Progress = quiet) -> Returns:
    """Memory follows the grid, however many points there are."""
    top, ground, crown = (np.full(np.prod(grid.shape), np.nan, np.float32) for _ in range(3))
    counts, total, done = np.zeros(256, int), sum(each.count for each in files), 0
    for file in files:
        for chunk in file.chunks(
            grid, between(progress, done / total, (done + file.count) / total)
        ):
            np.fmax.at(top, chunk.cells, chunk.z_m)
            low = chunk.classes == GROUND
            np.fmin.at(ground, chunk.cells[low], chunk.z_m[low])
            leafy = (chunk.is_first & chunk.is_split) | (chunk.classes == HIGH_VEGETATION)
            np.fmax.at(crown, chunk.cells[leafy], chunk.z_m[leafy])
            counts += np.bincount(chunk.classes, minlength=256)
        done += file.count
    top_m, ground_m, crown_m = (each.reshape(grid.shape) for each in (top, ground, crown))
    return Returns(in_blocks(_without_spikes, [top_m], 1)[0], ground_m, crown_m, counts)


def _without_spikes(layers: list[Array]) -> list[Array]:
    (top_m,), ring = layers, np.ones((3, 3), bool)
    ring[1, 1] = False
    beside_m = ndimage.maximum_filter(
        np.nan_to_num(top_m, nan=-np.inf), footprint=ring, mode="mirror"
    )
    return [np.where(np.isfinite(beside_m) & (top_m > beside_m + SPIKE_M), np.nan, top_m)]


def between_points(values: Array) -> Array:
    """Fill the gaps that are only the scan's spacing. Water and shadows stay gaps."""
    # Of the cells in blocks of 4 m that the scan reached, this share holds a point.
    reached = np.isfinite(block_mean(values, 8))
    share = min(1.0, np.isfinite(values).sum() / (64 * reached.sum()))
    side = 2 * round(1.3 / float(share) ** 0.5) + 1
    return in_blocks(partial(_closed, side=side), [values], side)[0]


def _closed(layers: list[Array], side: int) -> list[Array]:
    (values,) = layers
    closed = ndimage.minimum_filter(ndimage.maximum_filter(np.isfinite(values), side), side)
    return [np.where(closed, fill_nearest(values), np.nan)]
