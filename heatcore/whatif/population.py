"""Where people live, on the grid that the models work on."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from affine import Affine
from rasterio.enums import MergeAlg
from rasterio.features import rasterize

from heatcore.io.errors import InputError
from heatcore.io.files import Source, source_name
from heatcore.io.geometry import area_m2
from heatcore.io.grid import Array, Grid
from heatcore.io.paths import data_dir
from heatcore.io.raster import Raster, read_raster
from heatcore.io.vector import CITY_LIMITS, read_frame
from heatcore.scene.scene import Scene
from heatcore.whatif.placing import outline_on

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MOST_RANKS = 10
MOST_SUBCELLS = 4_000_000
MOST_STACKED_SHARE = 0.1  # of the ground that a layer covers; outlines seldom meet exactly
FILLS = (9999, 32767, 65535, 99999)
# Names of the column of residents, surest first.
_RESIDENTS = (
    r"population|residents|inhabitants|people|pop",
    r"(total?)?pop(ulation)?(total?)?\d*|einwohner|(aantal)?inwoners|poblacion|habitant[se]*",
)
_RANK = r".*vuln.*|[hs]vi(rank|score|\d*)|rplthemes"


@dataclass(frozen=True, eq=False)
class Population:
    name: str
    grid: Grid
    residents: Array  # in each cell; NaN where the layer says nothing
    rank: Array  # of vulnerability, higher is worse; NaN where there is none
    notes: tuple[str, ...] = ()

    @property
    def has_ranks(self) -> bool:
        return bool(np.isfinite(self.rank).any())

    def geotiff(self) -> bytes:
        raster = Raster(np.array([self.residents, self.rank], np.float32), self.grid)
        tags = {"LAYER": self.name, "NOTES": "\n".join(self.notes)}
        return raster.geotiff(["population", "vulnerability"], **tags)


def read_population(source: Source, scene: Scene) -> Population:
    """Residents from a GeoTIFF of people in each cell, or from areas or points with a count."""
    name = source_name(source)
    read = _from_raster if name.lower().endswith((".tif", ".tiff")) else _from_features
    population = read(source, name, scene.at_model_scale)
    if not np.nansum(population.residents) >= 1:
        raise InputError(f"{name} has no residents on this tile; choose a layer of this place.")
    return population


def population_in_data(scene: Scene) -> Population | None:
    """The layer in the data folder's `population` with the most residents on the tile."""
    folder, found = data_dir(), []
    for path in sorted(folder.glob("population/*")) if folder else []:
        with suppress(InputError):  # most are of other places
            found.append(read_population(path, scene))
    return max(found, key=lambda each: np.nansum(each.residents), default=None)


def _column(layer: "DataFrame", pattern: str) -> list[str]:
    return [key for key in layer if re.fullmatch(pattern, re.sub(r"[\W_]", "", key))]


def _count(value: Any, name: str, column: str) -> float:
    """Censuses mark a withheld count with a negative number or a dash."""
    text = re.sub(r"[,\s](?=\d{3}(\D|$))", "", str(value).strip())
    if text.lower() in ("", "none", "nan", "na", "n/a", "-"):
        return np.nan
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise InputError(
            f"{name} has {value!r} in {column}, which may be thousands; store numbers."
        )
    try:
        return float(text) if 0 <= float(text) < 1e9 else np.nan
    except ValueError:
        raise InputError(f"{name} has {text[:30]!r} in {column}; give a number there.") from None


def _numbers(column: "Series", name: str) -> Array:
    codes, distinct = column.map(lambda each: each if np.isscalar(each) else str(each)).factorize()
    return np.array([*(_count(value, name, str(column.name)) for value in distinct), np.nan])[codes]


def _from_features(source: Source, name: str, scene: Scene) -> Population:
    layer, grid = read_frame(source, CITY_LIMITS), scene.grid
    columns = next(filter(None, (_column(layer, pattern) for pattern in _RESIDENTS)), [])
    if len(columns) != 1:
        cause = f"both {columns[0]} and {columns[1]}" if columns else "no column of residents"
        raise InputError(f"{name} has {cause}; name the one to use population.")
    counts, notes = _numbers(layer[columns[0]], name), []
    ranks = np.full(len(layer), np.nan)
    for column in _column(layer, _RANK)[:1]:
        try:
            ranks = _ranked(_numbers(layer[column], name))
        except InputError:
            notes.append(f"Vulnerability is left out, as {column} in {name} is not numbers.")
    geometries = layer.geometry.to_crs(4326).to_numpy()
    if unusable := int((shapely.is_missing(geometries) | np.isnan(counts)).sum()):
        notes.append(f"{unusable:,} of the areas in {name} lack an outline or a count.")
    near = shapely.intersects(shapely.envelope(geometries), grid.surroundings_lonlat)
    near &= np.isfinite(counts)
    spread = _spread(shapely.make_valid(geometries[near]), counts[near], ranks[near], scene, name)
    return Population(name, grid, *spread, tuple(notes))


def _ranked(values: Array) -> Array:
    """A few whole numbers are ranks already; any other index is cut into fifths."""
    known = np.unique(values[np.isfinite(values)])
    if len(known) <= MOST_RANKS and (known % 1 == 0).all():
        return values
    fifths = np.digitize(values, np.nanpercentile(values, [20, 40, 60, 80]), right=True) + 1
    return np.where(np.isfinite(values), fifths, np.nan)


def _spread(
    geometries: Array, counts: Array, ranks: Array, scene: Scene, name: str
) -> tuple[Array, Array]:
    """Each area's people, evenly over its land. One cut by the tile's edge brings its share."""
    from heatcore.models.cover import cover_of

    grid, (rows, cols) = scene.grid, scene.grid.shape
    residents, rank = np.zeros((rows, cols)), np.full((rows, cols), np.nan)
    outlines, box = shapely.transform(geometries, grid.cells), shapely.box(0, 0, cols, rows)
    for index in np.flatnonzero(~shapely.contains(box, outlines)):
        outlines[index], whole_m2 = outline_on(grid, geometries[index]), area_m2(geometries[index])
        counts[index] *= area_m2(grid.to_lonlat(outlines[index])) / (whole_m2 or 1)
    on_tile = ~shapely.is_empty(outlines)
    outlines, counts, ranks = outlines[on_tile], counts[on_tile], ranks[on_tile]
    if not len(outlines):
        return residents + np.nan, rank

    split = int(np.clip((MOST_SUBCELLS / (rows * cols)) ** 0.5, 1, 3))
    fine = {"out_shape": (rows * split, cols * split), "transform": Affine.scale(1 / split)}
    _refuse_stacked(outlines[(counts > 0) & (shapely.area(outlines) > 0)], fine, name)
    order = np.argsort(-shapely.area(outlines))  # so that a small area shows on a large one
    areas = rasterize(zip(outlines[order], order + 1, strict=True), dtype="int32", **fine)
    weights = np.where(cover_of(scene).water, 1e-6, 1).repeat(split, 0).repeat(split, 1)
    totals = np.bincount(areas.ravel(), weights.ravel(), len(counts) + 1)
    people = weights * (np.append(0, counts) / np.maximum(totals, 1e-9))[areas]
    residents = people.reshape(rows, split, cols, split).sum((1, 3))
    middles = areas[split // 2 :: split, split // 2 :: split]
    fullest = areas.reshape(rows, split, cols, split).max((1, 3))
    rank, covered = np.append(np.nan, ranks)[np.where(middles, middles, fullest)], fullest > 0

    unseen = totals[1:] == 0  # smaller than a cell, or under another
    points = shapely.get_coordinates(shapely.point_on_surface(outlines[unseen]))
    at = tuple(np.minimum(points[:, ::-1], (rows - 1, cols - 1)).astype(int).T)
    np.add.at(residents, at, counts[unseen])
    rank[at], covered[at] = np.where(covered[at], rank[at], ranks[unseen]), True
    return np.where(covered, residents, np.nan), rank


def _refuse_stacked(outlines: Array, fine: dict[str, Any], name: str) -> None:
    if len(outlines):
        depth = rasterize(outlines, dtype="int32", merge_alg=MergeAlg.add, **fine)
        if (share := (depth > 1).sum() / max((depth > 0).sum(), 1)) > MOST_STACKED_SHARE:
            raise InputError(
                f"{name} has areas on top of each other over {share:.0%} of its ground, so people "
                "would count twice; keep one layer, and one row for each area."
            )


def _from_raster(source: Source, name: str, scene: Scene) -> Population:
    """Only the window over the tile is read, so a whole country's file will do."""
    grid, file = scene.grid, read_raster(source, over=scene.grid)
    bands, own, tags = file.raster.values, file.raster.grid, file.tags
    if len(bands) > 2:
        raise InputError(f"{name} has {len(bands)} bands; give one, of people in each cell.")
    words = [*file.descriptions, ""]
    is_density = re.search(r"dens|_pd_|km[2²]", f"{name} {words[0]} {file.units[0]}".lower())
    bands[~((bands >= 0) & (bands < 1e9))] = np.nan
    for band in bands:  # a fill value that the file does not declare
        if (top := np.nanmax(band, initial=0)) in FILLS and (band == top).sum() > 1:
            band[band == top] = np.nan
    rank = _ranked(bands[1]) if re.fullmatch(_RANK, words[1].lower()) else bands[0] * np.nan
    if "LAYER" in tags and own.transform == grid.transform and own.shape == grid.shape:  # our own
        notes = tuple(tags.get("NOTES", "").splitlines())
        return Population(tags["LAYER"], grid, bands[0], rank, notes)
    per_m2 = bands[0] / (1e6 if is_density else np.prod(own.sides_m))
    mean = _onto(grid, Raster(np.nan_to_num(per_m2), own), "average")
    covered = _onto(grid, Raster(np.isfinite(per_m2).astype(np.float32), own), "max") > 0
    residents = np.where(covered, mean * grid.cell_m**2, np.nan)
    note = f"{name} is read as people in each {'square kilometre' if is_density else 'cell'}."
    return Population(name, grid, residents, _onto(grid, Raster(rank, own), "nearest"), (note,))


def _onto(grid: Grid, raster: Raster, resampling: str) -> Array:
    return Raster(raster.values.astype(np.float32), raster.grid).on(grid, resampling).values
