"""Surface models as GeoTIFFs, read onto a grid."""

from dataclasses import dataclass

import numpy as np
import pyproj
from rasterio.crs import CRS

from heatcore.downscale.city.frames import (
    CELL_M,
    Extent,
    Reading,
    common_grid,
    horizontal,
    missing_crs,
)
from heatcore.io.errors import InputError, MissingCrsError
from heatcore.io.files import Source, source_name
from heatcore.io.grid import Array, Grid
from heatcore.io.raster import open_geotiff, read_raster

COARSEST_M = 2.0
ON_EARTH_M = (-500.0, 8_900.0)
UPLAND_M = 50.0
_UNITS_M = {
    **dict.fromkeys(("m", "metre", "meter", "metres", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("us survey foot", "us-ft", "ftus", "foot_us"), 1200 / 3937),
}


@dataclass(frozen=True)
class SurfaceFile:
    source: Source
    extent: Extent
    grid: Grid
    z_unit_m: float

    @classmethod
    def open(cls, source: Source, reading: Reading) -> "SurfaceFile":
        """From the header alone."""
        name, given = source_name(source), reading.given_crs()
        try:
            with open_geotiff(source, given and CRS.from_wkt(given.to_wkt())) as (file, grid):
                bands, unit = file.count, (file.units[0] or "").strip().lower()
        except MissingCrsError as error:
            raise missing_crs(name) from error
        if bands != 1:
            raise InputError(
                f"{name} has {bands} bands, so it is no surface model; give a GeoTIFF with one "
                "band of heights."
            )
        if grid.cell_m > COARSEST_M * 1.02:
            raise InputError(
                f"{name} has cells of {grid.cell_m:.1f} m, too coarse to show buildings; give a "
                f"surface model of {COARSEST_M:g} m or finer."
            )
        crs, (rows, cols) = pyproj.CRS(grid.crs.to_wkt()), grid.shape
        corners = np.array([grid.transform @ (col, row) for col in (0, cols) for row in (0, rows)])
        (west, south), (east, north) = corners.min(0), corners.max(0)
        extent = Extent(name, horizontal(crs), (west, south, east, north))
        return cls(source, extent, grid, reading.height_unit_m(crs, _UNITS_M.get(unit)))


def surface_grid(files: list[SurfaceFile]) -> Grid:
    """The first file's own cells if they are square and in metres, so that none is resampled."""
    extents, cells = [each.extent for each in files], files[0].grid.transform
    is_square = cells.b == cells.d == 0 and np.isclose(cells.a, abs(cells.e))
    if is_square and extents[0].keeps_its_crs:
        return common_grid(extents, cells.a, (cells.c, cells.f))
    return common_grid(extents, max(CELL_M, round(files[0].grid.cell_m, 1)))


def _undeclared_gaps(heights_m: Array) -> Array:
    """Values that no land has, and zeros in a survey that otherwise lies high above the sea."""
    gaps, zeros = (heights_m < ON_EARTH_M[0]) | (heights_m > ON_EARTH_M[1]), heights_m == 0
    is_upland = zeros.mean() < 0.5 and not (heights_m[~gaps & ~zeros] < UPLAND_M).any()
    return gaps | zeros if is_upland else gaps


def mosaic(files: list[SurfaceFile], grid: Grid) -> Array:
    """Heights in metres; where tiles overlap, the higher."""
    dsm_m = np.full(grid.shape, np.nan, np.float32)
    for file in files:
        tile = read_raster(file.source, over=grid, crs=file.grid.crs).raster
        tile.values[:] *= file.z_unit_m
        tile.values[_undeclared_gaps(tile.values)] = np.nan
        if window := grid.window_over(tile.grid):
            resampling = "average" if tile.grid.cell_m < 0.75 * grid.cell_m else "nearest"
            heights_m = tile.on(grid.cropped(window), resampling).values[0]
            dsm_m[window] = np.fmax(dsm_m[window], heights_m)
    return dsm_m
