"""Station readings from logger exports, tidy tables and wide tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from heatcore.campus.stations import STATION, plain_id
from heatcore.io.errors import InputError
from heatcore.io.files import Source
from heatcore.io.grid import Array
from heatcore.io.table import AIR, OTHER_SENSORS, Table, csv_bytes, read_table, stated_unit, words
from heatcore.io.times import parse_zone, read_stamps

MAX_READINGS = 20_000_000
HUMIDITY = (
    *("rh_pct", "relative humidity", "humidity", "rel humidity", "rel hum", "hum"),
    *("vochtigheid", "luchtvochtigheid", "luftfeuchte", "luftfeuchtigkeit", "humidite", "humedad"),
)
_MOMENT = ("time_utc", "timestamp", "date time", "date and time", "utc", "zeitstempel")
_DATE = ("date", "datum", "day", "fecha")
_TIME = ("time", "local time", "time local", "tijd", "zeit", "uhrzeit", "heure", "hora")
_BOOKKEEPING = ("#", "row", "no", "index", "record", "id", "unnamed 0")


@dataclass(frozen=True)
class Answers:
    """What the user says where a file is silent; what a file states always wins."""

    unit: str | None = None  # C or F
    zone: str | None = None
    date_order: str | None = None
    shifts: Mapping[str, pd.Timedelta] = field(default_factory=dict)  # by station or file name


class OpenQuestions(InputError):
    """A file cannot be read until the user answers. `unknown` maps each option to its question."""

    def __init__(self, file: str, unknown: dict[str, str]) -> None:
        self.doubt = f"{file} does not say {', or '.join(unknown.values())}"
        super().__init__(f"{self.doubt}; give {' and '.join(unknown)}.")


@dataclass(frozen=True)
class _Series:
    station: str | Array
    air: str
    rh: str | None
    unit: str | None  # that its header states


def read_readings(
    sources: Sequence[Source], answers: Answers | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Rows of station_id, time_utc, air_c and rh_pct as they were logged, and notes on the rest."""
    answers, frames, notes = answers or Answers(), [], list[str]()
    unused = set(answers.shifts)
    for source in sources:
        table = read_table(source)
        frame = _readings_of(table, answers, notes)
        for name, shift in answers.shifts.items():
            moved = (frame.station_id == name) | (table.name == name)
            frame.loc[moved, "time_utc"] += shift
            unused -= {name} if moved.any() else set()
        if skipped := frame.time_utc.isna().sum():
            notes.append(f"{table.name}: {skipped:,} rows are at times that summer time skips.")
        if empty := frame.air_c.isna().sum():
            notes.append(f"{table.name}: {empty:,} entries have no temperature.")
        frames.append(frame[frame.time_utc.notna() & frame.air_c.notna()])
        if frames[-1].empty:
            raise InputError(f"{table.name} holds no temperature; check that it is the right file.")
        if sum(map(len, frames)) > MAX_READINGS:
            raise InputError(
                f"{table.name} takes the readings past the limit of {MAX_READINGS:,}; "
                "give fewer files."
            )
    if unused:
        raise InputError(f"--shift names {min(unused)}, which is no station or file; correct it.")
    readings = pd.concat(frames, ignore_index=True)
    spellings = pd.Series(readings.station_id.unique())
    first = spellings.groupby(spellings.map(plain_id)).transform("first")
    if (first != spellings).any():
        readings["station_id"] = readings.station_id.map(dict(zip(spellings, first, strict=True)))
    station = pd.factorize(readings.station_id, sort=True)[0]
    key = (station << 40) + readings.time_utc.to_numpy("datetime64[s]").astype(np.int64)
    order = np.argsort(key, kind="stable")
    repeated = np.r_[False, np.diff(key[order]) == 0]
    differs = abs(np.diff(readings.air_c.to_numpy()[order], prepend=0)) > 0.01
    if (repeated & differs).mean() > 0.25:
        raise InputError(
            f"{table.name if len(frames) == 1 else 'The set of files'} has differing readings for "
            "the same times, as from several stations; tell them apart in a column station_id."
        )
    if repeated.any():
        notes.append(f"{repeated.sum():,} rows repeat a station and time; the first was kept.")
    return readings.iloc[order[~repeated]].reset_index(drop=True), notes


def _readings_of(table: Table, answers: Answers, notes: list[str]) -> pd.DataFrame:
    when = _time_columns(table)
    stamps, series = read_stamps(table, when, answers.date_order), _series(table, when, notes)
    in_title = re.search(r"(?<!\d)(?<!\d )[°º] ?([CF])", str(table.titles))  # not `Alarm: 90 °F`
    usual = in_title[1] if in_title else answers.unit
    units = [each.unit or table.unit_in_cells(each.air) or usual for each in series]
    if not all(units):
        usual = table.only_fitting_unit(series[units.index(None)].air)
    unknown = {}
    if not (usual or all(units)):
        unknown["--unit C or F"] = "whether its temperatures are in °C or °F"
    if stamps.lacks_zone and not answers.zone:
        unknown["--zone (such as America/New_York or GMT-4)"] = "which time zone its clock keeps"
    if len(stamps.clock) > 1:
        days = " or ".join(f"{pd.Timestamp(each[0]):%d %B %Y}" for each in stamps.clock.values())
        unknown[f"--date-order {' or '.join(stamps.clock)}"] = f"whether it starts on {days}"
    if unknown:
        raise OpenQuestions(table.name, unknown)
    first = series[0].station
    zone = parse_zone(answers.zone) if answers.zone else None
    times = stamps.utc(zone, None if isinstance(first, str) else first)
    frames = [
        pd.DataFrame(
            {
                "station_id": pd.Series(each.station, range(len(table)), str),
                "time_utc": times,
                "air_c": table.temperatures_c(each.air, unit or usual),
                "rh_pct": _humidity_pct(table, each.rh) if each.rh else np.nan,
            }
        )
        for each, unit in zip(series, units, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def _humidity_pct(table: Table, column: str) -> Array:
    values = table.numbers(column)
    is_fraction = 0 < pd.Series(values).quantile(0.99) <= 1.05
    return values * 100 if is_fraction else values


def _time_columns(table: Table) -> list[str]:
    def find(names: tuple[str, ...]) -> str | None:
        return table.find(*names, *(f"{name} {zone}" for name in names for zone in ("utc", "gmt")))

    def has_both(column: str) -> bool:
        first = str(table.cells[column].iloc[0])
        return len(re.findall(r"\d+", first)) > 3 and ":" in first

    date, time = find(_DATE), find(_TIME)
    if date and time and not has_both(time):
        return [date, time]
    other = next(filter(has_both, table.cells), None)
    return [find(_MOMENT) or time or date or other or table.column("time_utc")]


def _series(table: Table, when: list[str], notes: list[str]) -> list[_Series]:
    """One for a tidy table or a logger's export; one for each station of a wide table."""
    airs, rh = table.find_all("air_c", *AIR), table.find(*HUMIDITY)
    ids = table.find("id")
    repeating_ids = ids if ids and table.cells[ids].duplicated().any() else None
    if column := table.find(*STATION, "name") or repeating_ids:
        stations = table.text(column)
        table.refuse(column, stations == "", "so the row belongs to no station; fill or remove it")
        air = table.column("air_c", *AIR)
        return [_Series(stations, air, rh, stated_unit(air))]
    names_no_station = airs and words(_wide_header(airs[0]).station) in (["c"], ["f"])
    if len(airs) == 1 or names_no_station:
        return [_Series(_logger_name(table, airs[0]), airs[0], rh, stated_unit(airs[0]))]
    return _wide_series(table, when, notes)


class _Header(NamedTuple):
    station: str
    is_humidity: bool
    rest: str  # the quantity and the unit, if it names them


def _wide_series(table: Table, when: list[str], notes: list[str]) -> list[_Series]:
    ignored = {*when, *table.find_all(*_BOOKKEEPING, *_MOMENT, *_DATE, *_TIME)}
    headers = {
        header: _wide_header(header)
        for header in table.cells
        if header not in ignored
        and table.parsed(header, lambda text: text.str.match(r"[-−]?[.,]?\d")).any()
    }
    others = [h for h in headers if OTHER_SENSORS & set(words(h)) and "air" not in words(h)]
    if any(each.rest and not each.is_humidity for h, each in headers.items() if h not in others):
        others += [h for h, each in headers.items() if not each.rest and h not in others]
    if others:
        notes.append(
            f"{table.name}: not read as stations: {', '.join(each[:30] for each in others[:8])}."
        )
    found: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for header, (station, is_humidity, _) in headers.items():
        if header not in others and found[is_humidity].setdefault(station, header) != header:
            raise InputError(
                f"{table.name} has a column {header[:30]} that is no single station's; "
                "add a station_id column, or name each column like roof_air_c or roof_rh_pct."
            )
    if not found[False]:
        table.column("air_c")
    letters = {stated_unit(header) for header in found[False].values()}  # as in roof_c, park_c
    shared = letters.pop() if len(letters) == 1 else None
    return [
        _Series(name, header, found[True].get(name), stated_unit(headers[header].rest) or shared)
        for name, header in found[False].items()
    ]


def _wide_header(header: str) -> _Header:
    """Of `roof_air_c`, `RH (roof)` or plain `roof`. The F of `Site F` is part of its name."""
    serial = re.search(r"S/N: *(\w+)", header)
    names = "|".join(
        re.sub("[ _]", "[ _]?", name)
        for name in sorted((*AIR, *HUMIDITY, "rh"), key=len, reverse=True)
    )
    unit = r"(?:[ _,.(\[]*(?:[°º] ?[cf]|deg ?[cf]|%|pct|(?<=[ _(\[])[cfk](?![^\W_]))[)\]]?)"
    quantity = rf"(?:{names}){unit}?"
    joint = r"[ _:.,/|()\[\]-]+"
    match = (
        re.fullmatch(rf"(?P<what>{quantity}){joint}(?P<who>.+?)[)\]]?{unit}?", header, re.I)
        or re.fullmatch(rf"(?P<who>.+?){joint}(?P<what>{quantity})[)\]]?", header, re.I)
        or re.fullmatch(r"(?P<who>.+?)(?P<what> ?[(\[]?(?:[°º] ?[cf]|%)[)\]]?|)", header, re.I)
    )
    assert match
    what = words(match["what"])
    is_humidity = "%" in match["what"] or bool({"rh", *HUMIDITY} & set(what))
    rest = header[: match.start("who")] + header[match.end("who") :]
    if serial:  # a logger's own header, whose unit stands before its label
        return _Header(serial[1], is_humidity, header)
    return _Header(match["who"], is_humidity, rest)


def _logger_name(table: Table, air: str) -> str:
    """The serial number in the header, else the title, else from the file's name."""
    stem = Path(table.name).stem
    for pattern, text in (
        (r"S/N: *(\w+)", air),
        (r"(?im)^(?:plot title|serial number|station)\s*:\s*(\S.*)", "\n".join(table.titles)),
        (r"(?<!\d)(?!(?:19|20)\d\d[01]\d[0-3]\d(?!\d))(\d{7,})", stem),
    ):
        if found := re.search(pattern, text):
            return found[1].strip()
    return stem


def readings_csv(readings: pd.DataFrame) -> bytes:
    numbers = readings.select_dtypes("floating").astype(float).round(2)
    return csv_bytes(readings.assign(**numbers))
