"""The cells of a CSV, TSV, Excel or Parquet file, and the header that they stand under."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from statistics import median_high
from typing import NamedTuple

import charset_normalizer
import pandas as pd

from heatcore.io.archives import check_zip
from heatcore.io.errors import InputError
from heatcore.io.files import Source, read_bytes, source_name

MAX_BYTES = 300_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 60_000_000
HEAD_ROWS = 200  # the header is looked for among these
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Sheet(NamedTuple):
    cells: pd.DataFrame  # under the headers as written, indexed by the row's number in the file
    titles: tuple[str, ...] = ()  # the lines above the header
    separator: str = ""


def read_sheet(source: Source, max_rows: int) -> Sheet:
    """Of a workbook, the sheet with the most rows."""
    name, content = source_name(source), read_bytes(source, MAX_BYTES)
    if content.startswith(b"PAR1"):
        sheet = _parquet(name, content, max_rows)
    elif content.startswith(b"PK"):
        sheet = _workbook(name, content, max_rows)
    else:
        sheet = _delimited(name, content, max_rows)
    _check_size(name, len(sheet.cells), sheet.cells.shape[1], max_rows)
    if not len(sheet.cells):
        raise InputError(f"{name} has no rows under a header; check that it is the right file.")
    return sheet


def _check_size(name: str, rows: int, columns: int, max_rows: int) -> None:
    if rows > max_rows or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} is past the limit of {max_rows:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells; split it."
        )


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is not a readable table; save it as CSV, .xlsx or Parquet.")


def _parquet(name: str, content: bytes, max_rows: int) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        _check_size(name, file.metadata.num_rows, file.metadata.num_columns, max_rows)
        cells = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise _unreadable(name) from error
    cells = cells.reset_index(drop=not (any(cells.index.names) or cells.index.dtype.kind == "M"))
    return Sheet(cells.rename(columns=str).set_axis(cells.index + 1))


def _workbook(name: str, content: bytes, max_rows: int) -> Sheet:
    import openpyxl

    check_zip(content, name, MAX_BYTES)
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = max(book.worksheets, key=lambda sheet: sheet.max_row or 0)
        sheet.reset_dimensions()  # they count cells that were only ever formatted
        rows, filled = [], 0
        for row in sheet.values:
            cells = ["" if cell is None else str(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(cells)
            _check_size(name, (filled := filled + bool(cells)) - HEAD_ROWS, len(cells), max_rows)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError) as error:
        raise _unreadable(name) from error
    while rows and not rows[-1]:
        rows.pop()
    at = _header_row(rows[:HEAD_ROWS])
    return _under_header(name, rows[: at + 1], pd.DataFrame(rows[at + 1 :], dtype=str))


def _delimited(name: str, content: bytes, max_rows: int) -> Sheet:
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    _check_size(name, line_count - HEAD_ROWS, 0, max_rows)
    readings = charset_normalizer.from_bytes(content, threshold=10.0, cp_isolation=ENCODINGS)
    decoded = max(readings, key=lambda each: each.encoding == "utf_8", default=None)
    if decoded is None or (b"\0" in content and decoded.encoding != "utf_16"):
        raise _unreadable(name)
    stream = io.TextIOWrapper(io.BytesIO(content), decoded.encoding.replace("utf_8", "utf_8_sig"))
    try:
        lines = list(islice(stream, HEAD_ROWS))
        heads = {
            mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in "\t;|,"
        }
        separator = max(heads, key=lambda mark: _rows_that_fit(heads[mark]))
        head = heads[separator]
        at, width = _header_row(head), max(map(len, head), default=1)
        _check_size(name, line_count - HEAD_ROWS, width, max_rows)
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
    except UnicodeError as error:
        raise _unreadable(name) from error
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
) -> Sheet:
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
    return Sheet(cells, titles, separator)


def _units_into_header(cells: pd.DataFrame) -> pd.DataFrame:
    """A row of units under the header becomes part of it."""
    if not len(cells) or (units := cells.iloc[0]).str.contains(r"\d").any():
        return cells
    named = {
        header: f"{header} ({unit})" for header, unit in units.items() if re.search(r"[^\W_]", unit)
    }
    return cells.iloc[1:].rename(columns=named)
