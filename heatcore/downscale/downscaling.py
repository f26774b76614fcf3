"""A study's air at 5 m: from its own coarse map, or else by a model from another city."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from heatcore.downscale import checks
from heatcore.downscale.climate import Climate
from heatcore.downscale.features import SHOWN_RADIUS_M
from heatcore.downscale.ground import Ground, build_ground, inside
from heatcore.downscale.learning import FEWEST_CELLS, day_labels, examples_of
from heatcore.downscale.mapping import anomaly_maps, averaging_back, back_error_k
from heatcore.downscale.model import Model
from heatcore.downscale.morphology import feature, feature_names
from heatcore.downscale.predictors import Inputs, inputs_at, wide_inputs
from heatcore.downscale.results import Result, averaged
from heatcore.downscale.scoring import BASIC, EVERY, OURS, score
from heatcore.downscale.study import Study
from heatcore.downscale.travelling import Travelling
from heatcore.io.errors import InputError
from heatcore.io.grid import Array
from heatcore.io.knmi import Station
from heatcore.io.progress import Progress, between, quiet
from heatcore.io.raster import NoOverlapError, Raster

ASSUMED_REFERENCE_C = 20.0
RURAL_SHARE = 0.05  # with no station on the map, its coolest ground stands for the country
USUAL_WITHIN_DEG = 30
STEADY = 0.8  # the wind's mean vector over its mean speed


@dataclass(frozen=True)
class Options:
    """`reference_c` is the rural air for a transfer; `compare` scores the paper's models too."""

    day: date | None = None
    reference_c: float | None = None
    compare: bool = False
    with_layers: bool = False


@dataclass(frozen=True, eq=False)
class _City:
    study: Study
    ground: Ground
    wide: Inputs
    wanted: Array  # the cells to map

    @property
    def is_bare(self) -> bool:
        """Whether it lacks the green or the land use that the full travelling model reads."""
        known = self.ground.layers.keys()
        return "green" not in known or not known & {"homes", "works"}


def downscale(study: Study, options: Options, progress: Progress = quiet) -> Result:
    climate, station, site = study.climate, study.station, study.site
    if climate:
        index = climate.index_of(options.day)
        day = climate.days[index] if climate.days else options.day
    else:
        travelling = Travelling.installed()
        day = _station_day(station, options.day) if station else options.day
    ground = build_ground(site, day=day, progress=between(progress, 0, 0.25))
    progress(0.25, "Measuring the wider city")
    wanted = ground.covered
    if "boundary" in site.shapes:
        wanted &= inside(site.frame("boundary"), ground.grid)
    if not wanted.any():
        raise NoOverlapError(
            f"No ground of {site.base} lies within the study's boundary and coverage; check or "
            "take out those files."
        )
    city, stage = _City(study, ground, wide_inputs(ground), wanted), between(progress, 0.3, 0.95)
    if climate:
        result = _from_coarse(city, climate, index, options, stage)
    else:
        result = _transfer(city, travelling, day, options.reference_c, stage)
    notes = [*result.notes, *ground.notes]
    result = replace(result, notes=notes, credit=site.credit, day=day)
    if not options.with_layers:
        return result
    progress(0.95, "Making the morphology's maps")
    layers = {name: feature(ground, name, SHOWN_RADIUS_M) for name in feature_names(ground)}
    return replace(result, layers=layers, buildings=ground.buildings, trees=ground.trees)


def _from_coarse(
    city: _City, climate: Climate, index: int, options: Options, progress: Progress
) -> Result:
    ground, wide, name = city.ground, city.wide, city.study.site.name
    coarse = {key: Raster(each.air_c[index], climate.grid) for key, each in climate.fields.items()}
    given = np.isfinite(next(iter(coarse.values())).on(ground.grid, "nearest").values)
    if not (given & city.wanted).any():
        raise NoOverlapError(
            f"{climate.name} has no value where {city.study.site.base} lies; check both files' CRS."
        )
    examples = examples_of(climate, ground, wide, between(progress, 0, 0.1))
    notes, scores, models = list(climate.notes), {}, {}
    for number, (statistic, own) in enumerate(examples.items()):
        learners = BASIC if number else EVERY if options.compare else OURS
        stage = between(progress, *(0.1 + 0.5 * (number + end) / len(examples) for end in (0, 1)))
        scores[statistic] = score(
            own, name, day_labels(climate, statistic), learners, progress=stage
        )
        models[statistic] = Model.fit(own, "local")
    runs = {key: (model, model.of_day(wide, index)) for key, model in models.items()}
    if not examples:
        travelling = Travelling.installed()
        runs = dict.fromkeys(coarse, _carried(city, travelling, None))
        notes.append(
            f"The layers cover under {FEWEST_CELLS} cells of {climate.name}, too few to learn from "
            f"or to score. The detail is that of {travelling.scores.place}'s night."
        )
    maps = anomaly_maps(ground, wide, runs, city.wanted, between(progress, 0.6, 0.9))
    progress(0.9, "Setting the map to its input")
    air = {key: averaging_back(Raster(maps.pop(key), ground.grid), coarse[key]) for key in coarse}
    if {"mean", "min", "max"} <= air.keys() and (air["min"].values > air["max"].values).any():
        notes.append("The day's range is so small that some minima of the map pass its maxima.")
    notes.insert(
        0,
        f"The map averages back to {climate.name}. Its finer detail is a model's reading of "
        "the city's form, which no measurement has checked.",
    )
    if (share := 1 - given[city.wanted].mean()) >= 0.005:
        notes.append(
            f"On {share:.0%} of the map {climate.name} has no value: there it is the model's."
        )
    if options.reference_c is not None:
        notes.append(f"The reference temperature is not used, as {climate.name} sets the level.")
    table = None
    if city.study.station and models:
        checked = checks.station_check(city.study.station, climate, ground, wide, models)
        if isinstance(checked, str):
            notes.append(checked)
        else:
            table = checked
    worst_k = max(back_error_k(each, coarse[key]) for key, each in air.items())
    return Result(
        name,
        air,
        coarse,
        False,
        scores,
        notes,
        days=climate.days,
        back_error_k=round(worst_k, 4),
        station=table,
    )


def _carried(
    city: _City, travelling: Travelling, wind_from_deg: float | None
) -> tuple[Model, dict[str, Array]]:
    model = travelling.bare if city.is_bare else travelling.full
    return model, {"background": model.background.carried_k(city.wide, wind_from_deg)}


def _station_day(station: Station, day: date | None) -> date:
    """By default the warmest night in a steady wind from the station's usual quarter."""
    days = station.days.dropna(subset="min")
    if days.empty:
        raise InputError(f"{station.file} has no minimum temperature; download it with TN.")
    if day is None:
        heading = np.exp(1j * np.radians(days.wind_from_deg))
        off_deg = abs(np.angle(heading * np.conj(heading.mean()), deg=True))
        usual = days[(days.drift_m_s >= STEADY * days.wind_m_s) & (off_deg <= USUAL_WITHIN_DEG)]
        return (days if usual.empty else usual)["min"].idxmax().date()
    if pd.Timestamp(day) not in days.index:
        raise InputError(
            f"{station.file} has no minimum for {day}; choose a day from {days.index[0].date()} "
            f"to {days.index[-1].date()}."
        )
    return day


def _transfer(
    city: _City,
    travelling: Travelling,
    day: date | None,
    reference_c: float | None,
    progress: Progress,
) -> Result:
    ground, station, site = city.ground, city.study.station, city.study.site
    weather = station.days.loc[pd.Timestamp(day)] if station else None
    wind_deg = None
    if (
        weather is not None
        and np.isfinite(weather.wind_from_deg)
        and not weather.drift_m_s < STEADY * weather.wind_m_s
    ):
        wind_deg = float(weather.wind_from_deg)
    model, own = _carried(city, travelling, wind_deg)
    maps = anomaly_maps(ground, city.wide, {"min": (model, own)}, city.wanted, progress)

    rural_k, where = float(np.nanquantile(maps["min"], RURAL_SHARE)), "Its coolest twentieth"
    if station and (cell := checks.cell_of(station, ground.grid, ground.covered)):
        near, cells = (
            [name for name in model.names if "@" in name],
            checks.cells_round(cell, ground),
        )
        there = inputs_at(ground, city.wide.with_values(own), near, cells)
        rural_k, where = float(model.anomaly_k(there.values).mean()), f"At {station.name} it"
    source = "as given"
    if reference_c is None and weather is not None:
        reference_c, source = float(weather["min"]), f"the minimum that KNMI measured on {day}"
    elif reference_c is None:
        reference_c, source = ASSUMED_REFERENCE_C, "which is assumed: add a KNMI file, or give it"
    excess_k = Raster(maps["min"] - np.float32(rural_k), ground.grid)
    air = Raster(excess_k + np.float32(reference_c), ground.grid)

    place, error_k = travelling.scores.place, travelling.error_k(city.is_bare, wind_deg is not None)
    notes = [
        f"This map is a transfer: {site.name} has no UrbClim here, so a model of a night in "
        f"{place} made it. That model errs by {error_k:.2f} K on held-out blocks of {place}; "
        "nothing scores it here.",
        f"{where} is set to {reference_c:g} °C, {source}. "
        + (
            "With no steady wind known, all directions are averaged."
            if wind_deg is None
            else f"That day's wind, from {wind_deg:.0f}°, carries the city's warmth along."
        ),
    ]
    if city.is_bare:
        notes.append("With no layers of both green and land use, the model reads buildings alone.")
    compared = None
    if "neighbourhoods" in site.shapes:
        compared = checks.neighbourhood_means(site.frame("neighbourhoods"), excess_k)
    days = [each.date() for each in station.days["min"].dropna().index] if station else []
    return Result(
        site.name,
        {"min": air},
        {"min": averaged(air)},
        True,
        {"min": travelling.scores},
        notes,
        days=days,
        neighbourhoods=compared,
    )
