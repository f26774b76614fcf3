"""Tables in (CSV, TSV, Excel, Parquet) as people save them, and CSV out."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from statistics import median_high
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from heatcore.io.archives import check_zip
from heatcore.io.errors import InputError
from heatcore.io.files import Source, read_bytes, source_name
from heatcore.io.grid import Array

MAX_BYTES = 300_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 60_000_000
HEAD_ROWS = 200  # the header is looked for among these
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

LON = ("lon", "longitude", "long", "lng", "x")
LAT = ("lat", "latitude", "y")
# Names from countries that measure in °C alone, so that they need no unit.
_CELSIUS_NAMES = ("temperatuur", "temperatur", "lufttemperatur", "temperatura")
AIR = (
    *("air", "air temp", "air temperature", "temp", "temperature", "tair", "ta", "t2m", "t"),
    *_CELSIUS_NAMES,
)
_UNITS = {
    "C": {"c", "degc", "celsius", "centigrade"},
    "F": {"f", "degf", "fahrenheit"},
    "K": {"k", "kelvin"},
}
_UNIT_WORDS = {"deg", "degrees", "dd", "pct", "percent", "m", "in"}.union(*_UNITS.values())
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—", "?"}


def words(header: str) -> list[str]:
    """`AirTemp (°C)` gives air, temp, c."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[º°]", " ", header)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W_]+", plain.lower())


def _key(header: str) -> str:
    """A header's name, without case, spacing, unit or remark."""
    first, *rest = words(re.split(r"[,(\[]", header)[0]) or [""]
    return first + "".join(word for word in rest if word not in _UNIT_WORDS)


def stated_unit(text: str) -> str | None:
    """The temperature unit, C, F or K, that a header or a cell names."""
    found = (unit for word in words(text) for unit, names in _UNITS.items() if word in names)
    return next(found, None)


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # of the file
    cells: pd.DataFrame  # under the headers as written, indexed by the row's number in the file
    titles: tuple[str, ...] = ()  # the lines above the header
    separator: str = ""

    def __len__(self) -> int:
        return len(self.cells)

    def find_all(self, *aliases: str) -> list[str]:
        """The headers that bear one of these names; a header spelt just so comes first."""
        exact = [alias for alias in aliases[:1] if alias in self.cells]
        keys = {header: _key(header) for header in self.cells}
        named = [header for alias in aliases for header in keys if keys[header] == _key(alias)]
        return list(dict.fromkeys(exact + named))

    def find(self, *aliases: str) -> str | None:
        return next(iter(self.find_all(*aliases)), None)

    def column(self, *aliases: str) -> str:
        if header := self.find(*aliases):
            return header
        found = ", ".join(header[:30] for header in self.cells.columns[:8])
        raise InputError(
            f"{self.name} has no {aliases[0]} column (it has {found}); add or rename one."
        )

    def refuse(self, column: str, wrong: Array, problem: str) -> None:
        """Raise for the first row that is `wrong`, if any. `problem` is cause; remedy."""
        if wrong.any():
            row = int(np.argmax(wrong))
            value = self.text(column)[row]
            raise InputError(
                f"{self.name}, row {self.cells.index[row]}: {column[:30]} is "
                f"{repr(value[:40]) if value else 'empty'}, {problem}."
            )

    def parsed(self, column: str, parse: Callable[[pd.Series], Any]) -> Array:
        """`parse` of each cell's text, worked out once for each distinct cell."""
        codes, distinct = pd.factorize(self.cells[column])
        if pd.api.types.is_float_dtype(distinct.dtype) and (distinct % 1 == 0).all():
            distinct = distinct.astype("int64")
        text = pd.Series([*map(str, distinct), ""], dtype=str).str.strip()
        return np.asarray(parse(text))[codes]

    def text(self, column: str) -> Array:
        """Stripped strings; an empty cell is the empty string."""
        return self.parsed(column, lambda text: text.str.replace(r"^'([=+@-])", r"\1", regex=True))

    def is_missing(self, column: str) -> Array:
        return self.parsed(column, lambda text: text.str.lower().isin(_MISSING))

    def numbers(self, column: str) -> Array:
        """Floats, with NaN for an empty cell or a mark such as NA."""
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            values = self.cells[column].to_numpy(float, na_value=np.nan)
            return np.where(np.isfinite(values), values, np.nan)
        self.refuse(
            column,
            self.parsed(column, self._may_be_thousands),
            "where the comma may mark decimals or thousands; write it with a decimal point",
        )
        values = self.parsed(column, _numbers)
        self.refuse(
            column,
            ~np.isfinite(values) & ~self.is_missing(column),
            "which is not a number; correct it or leave the cell empty",
        )
        return values

    def _may_be_thousands(self, text: pd.Series) -> pd.Series:
        grouped = text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
        settled = self.separator == ";" or (text.str.contains(",") & ~grouped).any()
        return grouped & (not settled)

    def temperature_unit(self, column: str) -> str | None:
        """C, F or K: as the header or the cells state it, or the only one that fits the values."""
        if unit := stated_unit(column) or stated_unit(" ".join(self.text(column)[:20])):
            return unit
        middle = pd.Series(self.numbers(column)).median()
        if middle > 60:
            return "K" if middle > 180 else "F"
        return "C" if _key(column) in _CELSIUS_NAMES else None

    def temperatures_c(self, column: str, unit: str | None = None) -> Array:
        """°C. `unit` (C, F or K) serves where the file leaves the unit open."""
        unit = stated_unit(column) or unit or self.temperature_unit(column)
        if not unit:
            raise InputError(
                f"{self.name} does not say whether {column[:30]} is in °C or °F; "
                "name the column air_c or air_f."
            )
        values = self.numbers(column)
        values = {"C": values, "F": (values - 32) / 1.8, "K": values - 273.15}[unit]
        if abs((middle := pd.Series(values).median()) + 5) > 65:
            raise InputError(
                f"{self.name} has {column[:30]} around {middle:.0f} °C, which no air reaches; "
                "state the right unit, as in air_f or air_k."
            )
        return values

    def lonlat(self, near: tuple[float, float] | None = None) -> Array:
        """(rows, 2) degrees. `near` is a longitude and latitude that shows up swapped columns."""
        headers = self.column(*LON), self.column(*LAT)
        points = np.column_stack([self.numbers(header) for header in headers])
        for header, values in zip(headers, points.T, strict=True):
            self.refuse(header, np.isnan(values), "so the row has no position; fill or remove it")
            self.refuse(header, abs(values) > 180, "which is not in degrees; use WGS 84 degrees")
        swapped = (abs(points[:, 1]) > 90).any()
        if near:
            middle = np.median(points, axis=0)
            swapped |= np.hypot(*(middle[::-1] - near)) < min(1, np.hypot(*(middle - near)) / 4)
        if swapped:
            raise InputError(
                f"{self.name} seems to have longitude and latitude swapped; "
                f"exchange the headers {headers[0]} and {headers[1]}."
            )
        return points


def _numbers(text: pd.Series) -> Array:
    text = text.str.replace("[−–]", "-", regex=True)
    text = text.str.replace("^'|[ \u00a0\u202f]|%$|[°º] ?[CF]?$", "", regex=True)
    text = text.str.replace(r"[.,](\d{3}[.,])", r"\1", regex=True).str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)


def read_table(source: Source, max_rows: int = MAX_ROWS) -> Table:
    """The table in a file or an upload; of a workbook, the sheet with the most rows."""
    name, content = source_name(source), read_bytes(source, MAX_BYTES)
    if content.startswith(b"PAR1"):
        table = _parquet(name, content, max_rows)
    elif content.startswith(b"PK"):
        table = _workbook(name, content, max_rows)
    else:
        table = _delimited(name, content, max_rows)
    _check_size(name, len(table), table.cells.shape[1], max_rows)
    if not len(table):
        raise InputError(f"{name} has no rows under a header; check that it is the right file.")
    return table


def _check_size(name: str, rows: int, columns: int, max_rows: int) -> None:
    if rows > max_rows or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} is past the limit of {max_rows:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells; split it."
        )


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is not a readable table; save it as CSV, .xlsx or Parquet.")


def _parquet(name: str, content: bytes, max_rows: int) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        _check_size(name, file.metadata.num_rows, file.metadata.num_columns, max_rows)
        cells = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise _unreadable(name) from error
    cells = cells.reset_index(drop=not (any(cells.index.names) or cells.index.dtype.kind == "M"))
    return Table(name, cells.rename(columns=str).set_axis(cells.index + 1))


def _workbook(name: str, content: bytes, max_rows: int) -> Table:
    import openpyxl

    check_zip(content, name, MAX_BYTES)
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = max(book.worksheets, key=lambda sheet: sheet.max_row or 0)
        _check_size(name, (sheet.max_row or 0) - HEAD_ROWS, sheet.max_column or 0, max_rows)
        rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError) as error:
        raise _unreadable(name) from error
    at = _header_row(rows[:HEAD_ROWS])
    return _under_header(name, rows[: at + 1], pd.DataFrame(rows[at + 1 :], dtype=str))


def _delimited(name: str, content: bytes, max_rows: int) -> Table:
    readings = charset_normalizer.from_bytes(content, threshold=10.0, cp_isolation=ENCODINGS)
    decoded = max(readings, key=lambda each: each.encoding == "utf_8", default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise _unreadable(name)
    _check_size(name, text.count("\n") - HEAD_ROWS, 0, max_rows)
    stream = io.StringIO(text, newline=None)
    lines = list(islice(stream, HEAD_ROWS))
    try:
        heads = {
            mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in "\t;|,"
        }
        separator = max(heads, key=lambda mark: _rows_that_fit(heads[mark]))
        head = heads[separator]
        at, width = _header_row(head), max(map(len, head), default=1)
        _check_size(name, text.count("\n") - HEAD_ROWS, width, max_rows)
        stream.seek(0)
        body = pd.read_csv(
            stream,
            sep=separator,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(f"{name} has a broken row ({cause}); correct that row.") from error
    return _under_header(name, head[: at + 1], body.iloc[at + 1 :], separator)


def _extent(row: Sequence[str]) -> int:
    """How far a row's filled cells reach; 0 for a blank line, a title or a comment."""
    filled = [index for index, cell in enumerate(row) if cell.strip()]
    return filled[-1] + 1 if len(filled) > 1 and not row[0].strip().startswith("# ") else 0


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that reaches as far as most do."""
    extents = [_extent(row) for row in rows]
    usual = median_high([extent for extent in extents if extent] or [0])
    return next((index for index, extent in enumerate(extents) if extent >= usual), 0)


def _rows_that_fit(rows: list[list[str]]) -> int:
    table = rows[_header_row(rows) :]
    return sum(1 < _extent(row) <= len(table[0]) for row in table)


def _under_header(
    name: str, head: list[list[str]], body: pd.DataFrame, separator: str = ""
) -> Table:
    *above, header = head or [[]]
    header = [" ".join(cell.split()) for cell in header]
    body = body.fillna("").set_axis(range(len(head) + 1, len(head) + 1 + len(body)))
    filled = body.apply(lambda column: column.str.strip() != "")
    if len(body) and (beyond := filled.iloc[:, len(header) :].any(axis=1)).any():
        raise InputError(
            f"{name}, row {beyond.idxmax()}, has more cells than the header; "
            "put quotes round values that hold the separator."
        )
    named = {at: cell for at, cell in enumerate(header) if cell and at < body.shape[1]}
    if len(set(named.values())) < len(named):
        twice = next(cell for cell in named.values() if header.count(cell) > 1)
        raise InputError(f"{name} has two columns named {twice[:30]}; rename or remove one.")
    cells = body[list(named)].rename(columns=named)
    if named and len(body):
        first = cells.iloc[:, 0]
        is_remark = first.str.startswith("# ") | (first == cells.columns[0])  # a repeated header
        cells = _units_into_header(cells[filled.iloc[:, 1:].any(axis=1) & ~is_remark])
    titles = tuple(" ".join(row).strip() for row in above if any(row))
    return Table(name, cells, titles, separator)


def _units_into_header(cells: pd.DataFrame) -> pd.DataFrame:
    """A row of units under the header becomes part of it."""
    if not len(cells) or (units := cells.iloc[0]).str.contains(r"\d").any():
        return cells
    named = {header: f"{header} ({unit})" for header, unit in units.items() if words(unit)}
    return cells.iloc[1:].rename(columns=named)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV with times in UTC. Text that a spreadsheet would run gets an apostrophe."""
    header = ",".join(_written(frame.columns.to_series()))
    first, *others = (_written(column) for _, column in frame.items())
    lines = reduce(lambda left, right: left + "," + right, others, first)
    return "\n".join([header, *lines.tolist(), ""]).encode()


def _written(column: pd.Series) -> pd.Series:
    """Each distinct value is spelt once, which is several times quicker than `to_csv`."""
    codes, distinct = pd.factorize(column)
    if isinstance(distinct.dtype, pd.DatetimeTZDtype):
        text = distinct.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ")
    elif distinct.dtype.kind in "biufM":
        text = pd.Index(distinct.to_numpy().astype(str))
    else:
        text = distinct.astype(str).str.replace(r"^(\s*[=+@-]|[\t\r])", r"'\1", regex=True)
        text = text.where(~text.str.contains('[",\r\n]'), '"' + text.str.replace('"', '""') + '"')
    return pd.Series(text.append(pd.Index([""], dtype=str)).take(codes))
