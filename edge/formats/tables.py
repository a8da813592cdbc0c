"""Tables as spreadsheets and loggers save them: CSV in any dialect, or an Excel workbook."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from edge.core.errors import UserError
from edge.core.files import check_size

MAX_FILE_BYTES = 200_000_000
HEADER_WITHIN_ROWS = 20
UNREADABLE = "\ufffd"  # what a byte that is not UTF-8 is read as
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
DASHES = "-\u2013\u2014._"  # stations write a gap as -- or --.-
# Only three digits after its one mark: a fraction, or thousands.
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"[-+]?\d{1,3}(?:([., '\u00a0\u202f])\d{3})+(?!\1)(?:[.,]\d+)?")
LOCAL_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NAMED_MONTH = re.compile(rf"(\d\d?)[ -]({'|'.join(MONTHS)})[a-z]*[ -](\d{{4}}|\d\d)\b(.*)", re.I)
MONTH_FIRST = re.compile(rf"({'|'.join(MONTHS)})[a-z]*\.? (\d\d?),? (\d{{4}})\b(.*)", re.I)
DATE_AND_TIME = re.compile(
    r"(\d{4})[./-](\d\d?)[./-](\d\d?)"
    r"(?:[T, ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
    r" ?(?:([ap])\.?m?\.?)? ?(z|utc|[-+]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)

Rows = Iterator[tuple[int, list[str]]]


def column_name(heading: str) -> str:
    """The heading Speed (m/s) gives speed_m_s."""
    return re.sub(r"[\W_]+", "_", heading.casefold().replace("°", "deg")).strip("_")


def is_blank(cell: str) -> bool:
    return cell.strip(DASHES).casefold() in BLANKS


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    lines: list[int]
    rows: list[list[str]]
    decimal_mark: str | None  # where the format settles it
    headings: list[str]  # as they were typed
    row_above: list[str]  # a title, or the first half of headings in two rows

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def texts(self, name: str) -> list[str]:
        if self.names.count(name) > 1:
            raise UserError(f"{self.path}: has two columns named {name}")
        return self.cells(self.names.index(name))

    def cells(self, column: int) -> list[str]:
        return [row[column].strip() if column < len(row) else "" for row in self.rows]

    def numbers(self, name: str, unit: str = "") -> list[float | None]:
        """A cell may repeat the column's unit."""
        cells = [
            text.removesuffix(unit).strip().replace("\u2212", "-") for text in self.texts(name)
        ]
        mark = self._decimal_mark(cells)
        numbers: list[float | None] = []
        for row, cell in enumerate(cells):
            if not mark and AMBIGUOUS.fullmatch(cell):
                raise UserError(
                    f"{self.place(row)}: {cell} could be a fraction or thousands; "
                    "save the numbers with no thousands separator, or as .xlsx"
                )
            number = None if is_blank(cell) else _number(cell, mark or ".")
            if number is not None and not math.isfinite(number):
                raise UserError(f"{self.place(row)}: {cell!r} under {name} is not a number")
            numbers.append(number)
        return numbers

    def _decimal_mark(self, cells: list[str]) -> str | None:
        """From the column, or else from the whole table."""
        for sample in (cells, (cell.strip() for row in self.rows[:1000] for cell in row)):
            for cell in sample:
                found = re.fullmatch(r"[-+]?(?:\d{1,3}(?:[., ']\d{3})*|\d*)([.,])\d+", cell)
                if found and not AMBIGUOUS.fullmatch(cell) and cell.count(found[1]) == 1:
                    return found[1]
        # A comma before three digits is ambiguous in every dialect.
        return None if any("," in cell for cell in cells) else self.decimal_mark

    def times(self, name: str, covers: date | None = None) -> list[datetime | None]:
        """Day and month may come in either order, where some date in the column shows which.

        A day that the column is known to cover can show it too.
        """
        cells = self.texts(name)
        local = [found for cell in cells if (found := LOCAL_DATE.fullmatch(cell))]
        day_first = any(int(found[1]) > 12 or found[2] == "." for found in local)
        settled = day_first or any(int(found[3]) > 12 for found in local)
        if covers and not settled:
            written = {(int(found[1]), int(found[3])) for found in local}
            day_first = (covers.day, covers.month) in written
            settled = day_first != ((covers.month, covers.day) in written)
        times: list[datetime | None] = []
        for row, cell in enumerate(cells):
            text = cell
            if found := NAMED_MONTH.fullmatch(MONTH_FIRST.sub(r"\2 \1 \3\4", cell)):
                day, month, year, rest = found.groups()
                text = f"{_full_year(year)}-{MONTHS.index(month.lower()) + 1}-{day}{rest}"
            if found := LOCAL_DATE.fullmatch(cell):
                first, _, second, year, rest = found.groups()
                if not settled and int(first) != int(second):
                    raise UserError(
                        f"{self.place(row)}: in {cell}, day and month could be either way round; "
                        "write it like 2027-06-01"
                    )
                day, month = (first, second) if day_first else (second, first)
                text = f"{_full_year(year)}-{month}-{day}{rest}"
            try:
                times.append(None if is_blank(cell) else parse_time(text))
            except ValueError:
                raise UserError(
                    f"{self.place(row)}: expected a time like 2027-06-01 14:30:00, not {cell!r}"
                ) from None
        return times


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"20{year}"


def _number(cell: str, decimal_mark: str) -> float:
    grouped = GROUPED.fullmatch(cell)
    if grouped and grouped[1] != decimal_mark:
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def parse_time(text: str) -> datetime:
    """Year first. Python 3.10's own parser takes only what it writes itself."""
    found = DATE_AND_TIME.fullmatch(text.strip())
    if not found:
        raise ValueError(text)
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    fraction, half, zone = (part or "" for part in found.groups()[6:])
    if half:
        hour = hour % 12 + 12 * (half.lower() == "p")
    offset = datetime.strptime("Z" if zone.isalpha() else zone, "%z").tzinfo if zone else None
    if (hour, minute, second) == (24, 0, 0):  # as some loggers end a day
        return datetime(year, month, day, tzinfo=offset) + timedelta(days=1)
    return datetime(year, month, day, hour, minute, second, int(f"{fraction:0<6.6}"), offset)


def _dialects(text: str) -> Iterator[tuple[Rows, str | None]]:
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t"
        )
        yield ((reader.line_num, row) for row in reader), None if delimiter == ";" else "."


def _worksheets(path: Path) -> Iterator[tuple[Rows, str | None]]:
    import openpyxl  # slow to import

    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise UserError(f"{path}: unpacks to over {MAX_FILE_BYTES // 10**6} MB")
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # type: ignore[union-attr]
        rows = sheet.iter_rows(values_only=True)
        yield enumerate((["" if v is None else str(v) for v in row] for row in rows), 1), "."


def _header_row(top: list[list[str]], is_header: Callable[[list[str]], bool]) -> int | None:
    """The fullest that could be it, since a title may use the same words."""
    names = [list(map(column_name, cells)) for cells in top]
    candidates = (row for row in range(len(top)) if is_header(names[row]))
    return max(candidates, key=lambda row: sum(map(bool, names[row])), default=None)


def read_table(
    path: Path, is_header: Callable[[list[str]], bool], needs: str, ascii_suffices: bool = False
) -> Table:
    """Titles above the header and empty rows are passed over. `needs` describes the header."""
    check_size(path, MAX_FILE_BYTES)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    # UTF-16 is full of NULs.
    text = "" if is_workbook else path.read_text("utf-8-sig", "replace").replace("\0", UNREADABLE)
    if ascii_suffices or UNREADABLE not in text:
        try:
            for rows, decimal_mark in _worksheets(path) if is_workbook else _dialects(text):
                top = list(islice(rows, HEADER_WITHIN_ROWS))
                if (at := _header_row([cells for _, cells in top], is_header)) is not None:
                    headings, above = top[at][1], top[at - 1][1] if at else []
                    names = list(map(column_name, headings))
                    lines, kept = _body(path, names, chain(top[at + 1 :], rows), is_workbook)
                    return Table(path, names, lines, kept, decimal_mark, headings, above)
        except (csv.Error, zipfile.BadZipFile, KeyError, ParseError) as error:
            raise UserError(f"{path}: damaged ({error})") from error
    if UNREADABLE in text:
        line = text.count("\n", 0, text.index(UNREADABLE)) + 1
        raise UserError(
            f"{path}, line {line}: its encoding is not UTF-8, but one such as Windows-1252 or "
            "UTF-16; save it as CSV UTF-8, or as .xlsx"
        )
    raise UserError(f"{path}: needs to be .xlsx or UTF-8 CSV, with {needs}")


def _body(
    path: Path, names: list[str], rows: Rows, is_workbook: bool
) -> tuple[list[int], list[list[str]]]:
    """The rows under the header, and their line numbers."""
    lines, kept = [], []
    for line, cells in rows:
        if not "".join(cells).strip() or (cells[0].startswith("#") and not "".join(cells[1:])):
            continue
        if not is_workbook and "".join(cells[len(names) :]).strip():
            raise UserError(f"{path}, line {line}: has more cells than the header")
        # Files that were joined repeat their header.
        if column_name(cells[0]) != names[0] or list(map(column_name, cells)) != names:
            lines.append(line)
            kept.append(cells)
    return lines, kept
