"""A laser survey, from points or from a surface model, in metres on square cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyproj

from heatcore.downscale.city.frames import (
    CELL_M,
    Extent,
    HeightUnit,
    Reading,
    common_grid,
    names_of,
)
from heatcore.downscale.city.points import (
    GROUND,
    MissingCrsError,
    PointFile,
    between_points,
    gather,
)
from heatcore.io.errors import InputError
from heatcore.io.grid import Array, Grid
from heatcore.io.progress import Progress, quiet
from heatcore.io.raster import Raster, Source, read_raster, source_name

__all__ = ["HeightUnit", "MissingCrsError", "NoGroundError", "Reading", "Survey", "read_survey"]

SUFFIXES = (".las", ".laz", ".tif", ".tiff")
COARSEST_M = 2.0
ON_EARTH_M = (-500.0, 8_900.0)  # beyond this lie nodata values that a file forgot to declare
_FEET = {"ft", "foot", "feet", "us survey foot", "us-ft", "ftus", "foot_us"}
_METRES = {"m", "metre", "meter", "metres", "meters"}


class NoGroundError(InputError):
    """The user can mend this by letting the ground be estimated."""


@dataclass(frozen=True)
class Survey:
    """`ground_m` and `crown_m` are as in `Returns`, where the points tell them."""

    name: str
    dsm: Raster
    ground_m: Array | None = None
    crown_m: Array | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _SurfaceFile:
    raster: Raster
    extent: Extent
    z_unit_m: float


File = TypeVar("File", PointFile, _SurfaceFile)


def read_survey(
    sources: Sequence[Source], reading: Reading | None = None, progress: Progress = quiet
) -> Survey:
    """Adjoining LAS or LAZ tiles, or GeoTIFF ones, or folders of either."""
    reading = reading or Reading()
    files = _listed(sources)
    are_points = [_holds_points(each) for each in files]
    if all(are_points):
        return _from_points([PointFile.open(each, reading) for each in files], reading, progress)
    if any(are_points):
        points, other = (source_name(files[are_points.index(kind)]) for kind in (True, False))
        raise InputError(f"{points} holds points and {other} does not; give files of one kind.")
    return _from_surfaces([_open_surface(each, reading) for each in files], reading)


def _listed(sources: Sequence[Source]) -> list[Source]:
    files: list[Source] = []
    for source in sources:
        if not isinstance(source, str | Path):
            files.append(source)
        elif (path := Path(source).expanduser()).is_file():
            files.append(path)
        elif (path / "dsm.tif").is_file():
            files.append(path / "dsm.tif")
        elif tiles := sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in SUFFIXES):
            files += tiles
        else:
            raise InputError(
                f"{source} is no LAS, LAZ or GeoTIFF file, nor a folder of them; check the path."
            )
    if not files:
        raise InputError("No survey is given; choose a LAS, LAZ or GeoTIFF file.")
    return files


def _holds_points(source: Source) -> bool:
    return Path(source_name(source)).suffix.lower() in SUFFIXES[:2]


def _wanted(files: list[File], reading: Reading) -> list[File]:
    """The files that reach into the user's bounds, with their extents cut to those."""
    cuts = [(each, reading.clipped(each.extent.bounds)) for each in files]
    wanted = [replace(each, extent=replace(each.extent, bounds=cut)) for each, cut in cuts if cut]
    if not wanted:
        own = " ".join(f"{each:.10g}" for each in files[0].extent.bounds)
        raise InputError(
            f"{files[0].extent.name} covers {own}, which --bounds does not overlap; "
            "give west, south, east and north in the file's coordinates."
        )
    return wanted


def _frame_notes(files: list[File], reading: Reading, grid: Grid) -> list[str]:
    notes, given = [], reading.given_crs()
    for file in files:
        own = file.extent.crs.to_2d()
        if given and given.to_2d().to_epsg() != own.to_epsg():
            notes.append(f"{file.extent.name} names its own system, {own.name}, which was used.")
        if file.z_unit_m != 1:
            notes.append("Heights were read as feet and are written in metres (see --z-unit).")
        if grid.crs.to_epsg() not in (own.to_epsg(), None):
            notes.append(f"The maps are in {grid.crs}, whose unit is the metre on the ground.")
    return list(dict.fromkeys(notes))


def _from_points(files: list[PointFile], reading: Reading, progress: Progress) -> Survey:
    files = _wanted(files, reading)
    extents = [each.extent for each in files]
    name, grid = names_of(extents), common_grid(extents, CELL_M)
    returns = gather(files, grid, progress)
    counts = returns.class_counts
    if not counts.any():
        raise InputError(
            f"{name} has no usable point within its stated bounds; export it again, or widen "
            "--bounds."
        )
    classes = ", ".join(f"{counts[code]:,} of class {code}" for code in np.flatnonzero(counts))
    if not (counts[GROUND] or reading.estimate_ground):
        raise NoGroundError(
            f"{name} has no ground points of class {GROUND} (it has {classes}); classify it, or "
            "give --estimate-ground."
        )
    notes = [f"Points read: {classes}.", *_frame_notes(files, reading, grid)]
    density = counts.sum() / np.isfinite(dsm_m := between_points(returns.top_m)).sum() / CELL_M**2
    if density < 4:
        notes.append(f"With {density:.1f} points a m², expect rough outlines and missed sheds.")
    return Survey(
        name,
        Raster(dsm_m, grid),
        None if reading.estimate_ground else returns.ground_m,
        returns.crown_m if np.isfinite(returns.crown_m).any() else None,
        notes,
    )


def _open_surface(source: Source, reading: Reading) -> _SurfaceFile:
    name = source_name(source)

    def check(grid: Grid) -> None:
        if grid.cell_m > COARSEST_M * 1.02:
            raise InputError(
                f"{name} has cells of {grid.cell_m:.1f} m, too coarse to show buildings; give a "
                f"surface model of {COARSEST_M:g} m or finer."
            )

    file = read_raster(source, check)
    if len(file.raster.values) != 1:
        raise InputError(
            f"{name} has {len(file.raster.values)} bands, so it is no surface model; give a "
            "GeoTIFF with one band of heights."
        )
    grid, unit = file.raster.grid, file.units[0].strip().lower()
    crs = pyproj.CRS(grid.crs.to_wkt())
    stated_m = HeightUnit.FEET.metres if unit in _FEET else 1.0 if unit in _METRES else None
    unit_m = reading.height_unit_m(crs, stated_m)
    heights_m = file.raster.values[0] * np.float32(unit_m)
    heights_m[(heights_m < ON_EARTH_M[0]) | (heights_m > ON_EARTH_M[1])] = np.nan
    rows, cols = grid.shape
    xs, ys = np.array([grid.transform @ (col, row) for col in (0, cols) for row in (0, rows)]).T
    extent = Extent(name, crs, (xs.min(), ys.min(), xs.max(), ys.max()))
    return _SurfaceFile(Raster(heights_m, grid), extent, unit_m)


def _from_surfaces(files: list[_SurfaceFile], reading: Reading) -> Survey:
    files = _wanted(files, reading)
    extents, first = [each.extent for each in files], files[0].raster.grid
    affine, crs = first.transform, extents[0].metric_crs()
    is_metric = crs.to_epsg() in (extents[0].crs.to_2d().to_epsg(), None)
    if is_metric and affine.is_rectilinear and np.isclose(affine.a, abs(affine.e)):
        grid = common_grid(extents, affine.a, (affine.c, affine.f))
    else:
        grid = common_grid(extents, max(CELL_M, round(first.cell_m, 1)))
    dsm_m = np.full(grid.shape, np.nan, np.float32)
    for file in files:
        finer = file.raster.grid.cell_m < 0.75 * grid.cell_m
        np.fmax(dsm_m, file.raster.on(grid, "average" if finer else "nearest").values, out=dsm_m)
    if np.isnan(dsm_m).all():
        raise InputError(f"{names_of(extents)} holds no heights; check its nodata value.")
    notes = _frame_notes(files, reading, grid)
    if grid.cell_m > 1.1:
        notes.append(f"With cells of {grid.cell_m:.1f} m, expect rough outlines and missed sheds.")
    return Survey(names_of(extents), Raster(dsm_m, grid), notes=notes)
