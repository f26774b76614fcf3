"""From a GeoTIFF to a scene, or to a message that says why it is not one."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from scipy import ndimage

from heatcore.io.errors import InputError
from heatcore.io.files import Source, source_name
from heatcore.io.grid import Array, Grid
from heatcore.io.raster import RasterFile, is_low_fill, on_square_cells, read_raster
from heatcore.io.units import Unit, is_fahrenheit
from heatcore.scene.filters import some_cells
from heatcore.scene.scene import BAND_NAMES, MODEL_CELL_M, Scene, model_factor

MAX_COARSENESS = 125 / 30  # of a cell, against those that a model was trained on
MIN_SIDE_CELLS = 16
MAX_MODEL_CELLS = 2048 * 2048
MIN_THERMAL_SHARE = 0.02
MIN_COLLAR_SHARE = 0.005
MOST_DARK_REFLECTANCE = 0.17  # a desert town has 0.06, and a missing offset adds 0.2
MOST_DARK_GREEN_REFLECTANCE = 0.09  # green towns have up to 0.04, and Sentinel-2's offset is 0.1
LST_LIMITS_C = (-60.0, 95.0)
DESERT_C = 50.0
MOST_REFLECTANCE = 10.0  # glints reach 2; past this, a value is fill

_ALIASES = {"nir08": "nir", "swir16": "swir1", "swir": "swir1"}
_THERMAL = re.compile(
    r"(?:lst|lwir11|stb10|stb6|(?:land)?surfacetemp(?:erature)?)"
    r"(?P<unit>(?:deg)?[cfk]|celsius|fahrenheit|kelvin|)"
)
_DATE_TAGS = ("acquisition_time_utc", "date_acquired", "lst_date", "optical_date")


def read_scene(source: Source, cell_m: float = MODEL_CELL_M, ragged: bool = False) -> Scene:
    """Read a scene from a path or an open binary file; docs/formats.md gives the format.

    The limits on size are those of a model that works on cells of `cell_m`. A cell that lacks one
    optical band loses all its bands, unless the scene may be `ragged`.
    """
    name = source_name(source)
    file = read_raster(source, lambda grid: _check_scale(grid, cell_m, name))
    index = _band_index(file, name)
    raster = on_square_cells(file.raster)
    tags = {key.lower(): value for key, value in file.tags.items()}
    notes = tags.get("notes", "").splitlines()
    if raster is not file.raster:
        notes.append(f"The tile was reprojected to square cells in {raster.grid.crs}.")

    has_infrared = "nir" in index and "swir1" in index and not file.is_picture
    if not has_infrared and {"nir", "swir1"} & index.keys():
        notes.append("Only RGB is used: infrared needs both nir and swir1, as reflectance.")
    known = {index.get(band) for band in (*BAND_NAMES, "filled")}
    unused = [
        text or f"band {at + 1}" for at, text in enumerate(file.descriptions) if at not in known
    ]
    if unused and "lst" not in index:
        notes.append(f"Not used: {', '.join(unused)}. If one is the surface's heat, name it lst.")
    bands = raster.values[[index[band] for band in BAND_NAMES[: 5 if has_infrared else 3]]]
    outside = _collar(bands) if file.is_picture else (bands <= 0).all(0) | _high_fill(bands)
    valid = ~outside & np.isfinite(bands).all(0)
    bands[:, outside if ragged else ~valid] = np.nan
    _check_optical(bands, valid, raster.grid.cell_m / cell_m, name)
    if has_infrared and (is_fill := (abs(bands) > MOST_REFLECTANCE).any(0)).any():
        bands[:, is_fill] = np.nan
        valid &= ~is_fill
    if has_infrared and "scene_id" not in tags:  # `heatcore scene` applies the product's own offset
        _check_offset(some_cells(bands, valid), name)

    lst_c = None
    if "lst" in index:
        lst = np.where(valid | ragged, raster.values[index["lst"]], np.nan)
        named = _THERMAL.fullmatch(_label(file.descriptions[index["lst"]]))
        unit = file.units[index["lst"]] or (named["unit"] if named else "")
        lst_c = surface_celsius(lst, unit, name)
        if np.isfinite(lst_c).sum() < MIN_THERMAL_SHARE * valid.sum():
            notes.append("The lst band is almost empty, so the tile is treated as having none.")
            lst_c = None
        elif not unit and DESERT_C < (median := np.nanmedian(lst[::4, ::4])) < 100:
            notes.append(
                f"The lst band names no unit and is read as {median:.0f} °C, a desert's heat; "
                "if it is in °F, name the band lst_f."
            )

    return Scene(
        name=Path(name).stem,
        grid=raster.grid,
        bands=bands / 255 if file.is_picture else bands,
        lst_c=lst_c,
        day=_day(tags),
        is_picture=file.is_picture,
        credit=tags.get("credit", ""),
        notes=tuple(dict.fromkeys(notes)),
        tags=tags,
    )


def _label(description: str) -> str:
    return re.sub(r"[^a-z0-9]", "", description.lower())


def _band_index(file: RasterFile, name: str) -> dict[str, int]:
    labels = [_ALIASES.get(label, label) for label in map(_label, file.descriptions)]
    thermal = [at for at, label in enumerate(labels) if _THERMAL.fullmatch(label)]
    if thermal and "lst" not in labels:
        labels[thermal[0]] = "lst"
    rgb = set(BAND_NAMES[:3])
    is_rgb = file.colours[:3] == list(BAND_NAMES[:3]) or (file.is_picture and len(labels) == 3)
    if is_rgb and not rgb & set(labels):
        labels[:3] = BAND_NAMES[:3]
    if not rgb <= set(labels):
        found = ", ".join(text or "unnamed" for text in file.descriptions)
        raise InputError(
            f"{name} has no bands named red, green and blue (found: {found}); "
            "set the band descriptions, or save it as an 8-bit RGB GeoTIFF."
        )
    for band in (*BAND_NAMES, "lst"):
        if labels.count(band) > 1:
            raise InputError(f"{name} has two bands named {band}; rename or remove one.")
    return {label: position for position, label in enumerate(labels)}


def _collar(picture: Array) -> Array:
    """The black or white margin that tools leave round a picture when no nodata value is set.

    Clipped water and roofs have those colours too, but shade into their surroundings or are small.
    """
    collar = np.zeros(picture.shape[1:], bool)
    for fill in (0, 255):
        flat = (picture == fill).all(0)
        if flat.mean() < MIN_COLLAR_SHARE:
            continue
        patches, _ = ndimage.label(flat)
        at_edge = np.concatenate([patches[[0, -1]].ravel(), patches[:, [0, -1]].ravel()])
        margin = flat & np.isin(patches, at_edge)
        rim = picture[:, ndimage.binary_dilation(margin) & ~margin]
        if margin.mean() >= MIN_COLLAR_SHARE and rim.size and np.nanmedian(abs(rim - fill)) > 25:
            collar |= margin
    return collar


def _high_fill(bands: Array) -> Array:
    """Undeclared fill such as 9999 or 65535: one value in every band, far above all the others."""
    top = np.fmax.reduce(bands, axis=None)
    fill = (bands == top).all(0)
    if fill.any() and (others := some_cells(bands, ~fill & np.isfinite(bands).all(0))).size:
        return fill & (top > 2 * np.percentile(others, 99))
    return fill


def _check_scale(grid: Grid, cell_m: float, name: str) -> None:
    if max(grid.sides_m) > (most_m := MAX_COARSENESS * cell_m):
        raise InputError(
            f"{name} has cells of {max(grid.sides_m):,.0f} m, coarser than the {most_m:.0f} m "
            "that the model can read; use finer imagery."
        )
    if np.prod(grid.coarsened(model_factor(grid, cell_m)).shape) > MAX_MODEL_CELLS:
        raise InputError(
            f"{name} covers more than the limit of 2,048 × 2,048 model cells (about "
            f"{2 * cell_m:.0f} km a side at {cell_m:.3g} m); cut a place out with "
            "`heatcore scene FILE --place NAME`."
        )
    side_m = min(grid.shape) * grid.cell_m
    if side_m < MIN_SIDE_CELLS * cell_m * 0.99:
        raise InputError(
            f"{name} is only {side_m:,.0f} m across, and heat is modelled in cells of "
            f"{cell_m:.3g} m; use a tile at least {MIN_SIDE_CELLS * cell_m:.0f} m across."
        )


def _check_optical(bands: Array, valid: Array, coarseness: float, name: str) -> None:
    pixels, model_cells = some_cells(bands, valid), valid.sum() * coarseness**2
    if model_cells < MIN_SIDE_CELLS**2 / 2 or not np.ptp(pixels[:3], axis=1).all():
        raise InputError(
            f"{name} is empty or of one flat colour; check its export and nodata value."
        )
    # RGB alone is read relative to the tile, so any scale will do. The indices need reflectance.
    if len(pixels) > 3:
        for band, median in zip(BAND_NAMES, np.median(pixels, axis=1), strict=True):
            if not -0.1 < median < 1.2:
                raise InputError(
                    f"{name} has a median of {median:,.6g} in its {band} band, which is not "
                    "reflectance from 0 to 1; apply the product's scale and offset, or set them "
                    "on the bands."
                )


def _check_offset(pixels: Array, name: str) -> None:
    darkest = np.percentile(pixels, 1, axis=1)
    # Sand is darkest in blue and haze in red, so dark ground that is green is leaves or water.
    is_green = darkest[:3].argmax() == 1
    if darkest.min() > (MOST_DARK_GREEN_REFLECTANCE if is_green else MOST_DARK_REFLECTANCE):
        raise InputError(
            f"{name} has no ground darker than {darkest.min():.2f} in any band, as when "
            "reflectance is scaled without its offset; for Landsat Level-2 use "
            "DN × 0.0000275 − 0.2, and for Sentinel-2 DN × 0.0001 − 0.1."
        )


def surface_celsius(lst: Array, unit: str, name: str) -> Array:
    """No surface is hotter in °C than any is cold in kelvin, so kelvin needs no label."""
    lst = np.where(is_low_fill(lst), np.nan, lst)
    if is_fahrenheit(unit):
        lst = Unit.FAHRENHEIT.to_celsius(lst)
    given = lst[lst > LST_LIMITS_C[0]]
    if not given.size:
        return np.full_like(lst, np.nan)
    median = float(np.median(given))
    if 220 < median < 350:
        lst = lst - np.float32(273.15)
    elif not -50 < median < 65:
        raise InputError(
            f"{name} has a median of {median:,.6g} in its lst band, which is neither °C nor "
            "kelvin; convert it to °C, or set the band's scale, offset and unit."
        )
    is_fill = (lst < LST_LIMITS_C[0]) | (lst > LST_LIMITS_C[1])
    return np.where(is_fill, np.nan, lst).astype(np.float32)


def _day(tags: dict[str, str]) -> date | None:
    for key in _DATE_TAGS:
        with suppress(KeyError, ValueError):
            return date.fromisoformat(tags[key][:10])
    return None
