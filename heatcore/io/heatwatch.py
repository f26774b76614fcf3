"""A Heat Watch campaign as it is published: maps and traverses for three times of day, in °F."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from heatcore.io.air import MOST_READINGS, Readings, air_celsius, read_air_map
from heatcore.io.archives import gathered
from heatcore.io.errors import InputError
from heatcore.io.raster import Raster
from heatcore.io.units import TimeOfDay
from heatcore.io.vector import CITY_LIMITS, read_frame

MOST_BYTES = 2_000_000_000
_FILE = re.compile(
    r"(?:.*[_ -])?(?P<period>am|morning|af|afternoon|pm|ev|eve|evening)[_ -]"
    r"(?:(?P<map>t(?:emp)?[_ -]f\w*\.tiff?)|trav\w*\.(?:shp|shx|dbf|prj|cpg))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class HeatWatch:
    """Traverses are measured; the maps are the campaign's own model of them."""

    traverses: dict[TimeOfDay, Readings] = field(default_factory=dict)
    maps: dict[TimeOfDay, Raster] = field(default_factory=dict)


def _time_of_day(period: str, all_periods: set[str]) -> TimeOfDay:
    if period == "pm":  # the evening, unless another name is used for that
        has_evening = any(each.startswith("ev") for each in all_periods)
        return TimeOfDay.AFTERNOON if has_evening else TimeOfDay.EVENING
    if period.startswith("ev"):
        return TimeOfDay.EVENING
    return TimeOfDay.AFTERNOON if period.startswith("af") else TimeOfDay.MORNING


def read_heat_watch(path: Path, time: TimeOfDay | None = None) -> HeatWatch:
    """From the zip, its folder, or one traverse's shapefile; only `time`, if that is given."""
    campaign = HeatWatch()
    with gathered([path], _FILE, MOST_BYTES) as files:
        names = {file: name for file in files if (name := _FILE.fullmatch(file.name))}
        periods = {name["period"].lower() for name in names.values()}
        for file, name in names.items():
            when = _time_of_day(name["period"].lower(), periods)
            kept = campaign.maps if name["map"] else campaign.traverses
            if (time and when != time) or not (name["map"] or file.suffix.lower() == ".shp"):
                continue
            if when in kept:
                raise InputError(f"{path.name} holds two campaigns for the {when}; give one.")
            if name["map"]:
                campaign.maps[when] = read_air_map(file)
            else:
                campaign.traverses[when] = _traverse(file)
    if not (campaign.maps or campaign.traverses):
        raise InputError(
            f"{path.name} holds no Heat Watch {time or 'data'} under its published names, such as "
            "af_trav.shp or af_t_f.tif; give the download, not renamed, and a time that it covers."
        )
    return campaign


def _traverse(path: Path) -> Readings:
    import pandas as pd

    frame = read_frame(path, CITY_LIMITS._replace(features=MOST_READINGS))
    column = next((name for name in ("temp_f", "t_f", "temp_c", "t_c") if name in frame), None)
    if not column:
        raise InputError(f"{path.name} lacks a t_f column; download it again.")
    values = pd.to_numeric(frame[column], errors="coerce").to_numpy(float)
    air_c = air_celsius(values, path.name, column.endswith("f"))
    points = frame.geometry.representative_point().to_crs(4326)
    lonlat = np.column_stack([points.x, points.y])
    known = np.isfinite(air_c) & np.isfinite(lonlat).all(1)
    return Readings(path.name, lonlat[known], air_c[known], int((~known).sum()))
