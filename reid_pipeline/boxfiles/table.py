"""A text file of boxes, as programs and spreadsheets save it -> its cells by column."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import numpy as np

from maf_core import InputError
from reid_pipeline.boxfiles.columns import MOT_ORDER, find_columns, missing_column

FEWEST_CELLS = 5  # a frame and a box
MOT_CELLS = 10  # what follows them with no name, such as an embedding, is not read
NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)?\s*%?", re.IGNORECASE)
BLANK = {"", "-", "nan", "na", "n/a", "#n/a", "none", "null"}
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # or three decimals
ROUNDED_ID = 10**11  # from here on a spreadsheet saves 1.23457E+11


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, int]  # each one's place in a row
    header: list[str]  # empty if there is none
    rows: list[list[str]]
    lines: list[int]  # each row's number in the file

    def cells(self, place: int) -> list[str]:
        return [row[place] if place < len(row) else "" for row in self.rows]

    def numbers(self, column: str, blank: float | None = None) -> np.ndarray:
        """Returns a column's finite numbers. A cell may be blank only if `blank` says what that stands for."""
        if column not in self.columns:
            return np.full(len(self.rows), blank, float)
        values = self.numbers_at(self.columns[column])
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            cell = "".join(self.rows[row][self.columns[column] :][:1])
            if blank is None or cell.lower() not in BLANK:
                raise self.error(row, f'is not a row of six or more numbers: its {column} is "{cell[:30]}"; correct it')
            values[row] = blank
        return values

    def numbers_at(self, place: int) -> np.ndarray:
        """Returns the numbers in one place of every row, with NaN for whatever is none."""
        cells = self.cells(place)
        if self._decimal_mark != ",":
            try:
                return np.array(cells, float)
            except ValueError:
                pass
        return np.array([self._number(row, cell) for row, cell in enumerate(cells)], float)

    def whole_numbers(self, column: str, blank: int | None = None) -> list[int]:
        """Returns a column's whole numbers exactly, which floats cannot do for ids of 64 bits."""
        values = self.numbers(column, blank)
        for row in np.flatnonzero(values % 1).tolist():
            raise self.error(row, f"has the {column} {values[row]:g}; give a whole number")
        whole = [int(value) for value in values.tolist()]
        for row in np.flatnonzero(np.abs(values) >= ROUNDED_ID).tolist():
            exact = Decimal(self._plain(row, cell := self.rows[row][self.columns[column]]))
            if int(exact.as_tuple().exponent) > 0:
                raise self.error(row, f"has the {column} {cell}, which has lost digits; save it with all of them")
            whole[row] = int(exact)
        return whole

    def error(self, row: int, fault: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, {fault}")

    def _number(self, row: int, cell: str) -> float:
        if not NUMBER.fullmatch(cell):
            return {"true": 1, "false": 0}.get(cell.lower(), np.nan)
        plain = self._plain(row, cell)
        try:
            return float(plain.rstrip("%")) / (100 if plain.endswith("%") else 1)
        except ValueError:
            return np.nan

    def _plain(self, row: int, cell: str) -> str:
        """Returns a number's text as Python writes it."""
        cell = re.sub(r"['\u2019\s]", "", cell).replace("\u2212", "-")
        if "," in cell and THOUSANDS.fullmatch(cell) and not self._decimal_mark:
            raise self.error(row, f'has "{cell}", whose comma may mark decimals or thousands; write numbers as 1234.5')
        if (_decimal_mark(cell) or self._decimal_mark) == ",":
            return cell.replace(".", "").replace(",", ".")
        return cell.replace(",", "") if cell.count(".") < 2 else cell.replace(".", "")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The first number that can be read in one way alone shows how to read those such as 1,234."""
        cells = (row[place] for row in self.rows for place in self.columns.values() if place < len(row))
        return next((mark for cell in cells if NUMBER.fullmatch(cell) and (mark := _decimal_mark(cell))), None)


def read_table(path: Path) -> Table:
    """Returns the rows under any titles and header. With no header the columns are in MOTChallenge's order."""
    try:
        lines = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig")).split("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a MOTChallenge text file") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; give a text file, and save it as UTF-8") from None
    try:
        first = next((index for index, line in enumerate(lines) if _is_row(line)), len(lines))
        header = _header(path, lines[:first], has_rows=first < len(lines))
        rows, numbers = _rows(lines, first, header)
    except csv.Error as error:
        raise InputError(f"{path}: {error}; give a MOTChallenge text file") from None
    columns = find_columns(header) if header else {name: place for place, name in enumerate(MOT_ORDER)}
    return Table(path, columns, header, rows, numbers)


def _rows(lines: list[str], first: int, header: list[str]) -> tuple[list[list[str]], list[int]]:
    """Returns the rows from the line `first` on, and their line numbers."""
    whole_row = max(map(_without_comment, lines[first : first + 2]), key=len, default="")  # the first may be cut off
    separator, width = _separator(whole_row), max(len(header), MOT_CELLS)
    texts = (_without_comment(line) for line in lines[first:])
    texts = (" ".join(text.split()) if separator == " " else text for text in texts)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows, numbers, number = [], [], first + 1
    for row in reader:
        cells = [cell.strip() for cell in row[:width]]
        if any(cells) and not (header and cells[: len(header)] == header):  # files that were joined repeat it
            rows.append(cells)
            numbers.append(number)
        if reader.line_num + first > number and any(_is_row(line) for line in lines[number : reader.line_num + first]):
            raise csv.Error(f"line {number} opens a quote that takes in the rows below it")
        number = first + reader.line_num + 1
    return rows, numbers


def _header(path: Path, lines: list[str], has_rows: bool) -> list[str]:
    """Returns the last of the lines above the rows that names the columns. The others are titles."""
    for number, line in reversed(list(enumerate(lines, start=1))):
        cells = _cells(line.strip(" ").removeprefix("#"))
        columns = find_columns(cells)
        if not (missing := missing_column(columns)):
            return cells
        # Passing over a header that is not understood would read its columns in the wrong order.
        is_wide = sum(map(bool, cells)) >= FEWEST_CELLS and _separator(line) != " " and not line.startswith("#")
        is_units = len({cell for cell in cells if cell}) < FEWEST_CELLS
        if len(columns) >= FEWEST_CELLS - 1 or (is_wide and not is_units):
            raise InputError(
                f'{path}, line {number}, is a header with no column "{missing}"; name the columns as in '
                f"{','.join(MOT_ORDER)}, or x1,y1,x2,y2 for corners and cx,cy,w,h for centres"
            )
    if not has_rows and any(_without_comment(line).strip(",; \t") for line in lines):
        raise InputError(f"{path}: holds no rows of {','.join(MOT_ORDER)}; give a MOTChallenge text file")
    return []


def _is_row(line: str) -> bool:
    """A line that is nothing but numbers counts however short it is, so that a broken row is never a title."""
    text = _without_comment(line)
    if re.fullmatch(r"-?[\d.]+([,;\s]+-?[\d.]+)+[,;]*", text.strip()):
        return True
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in _cells(text))
    return numbers >= (FEWEST_CELLS if _separator(text) == " " else FEWEST_CELLS - 1)


def _cells(line: str) -> list[str]:
    separator = _separator(line)
    text = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]


def _separator(line: str) -> str:
    """Commas come last, since beside another mark they are decimal commas."""
    bare = re.sub(r'"[^"]*"', "", line)
    for mark in ";\t|":
        if bare.count(mark) >= FEWEST_CELLS - 1:
            return mark
    has_gaps = len(re.findall(r"\d +(?=[-\d])", bare)) >= FEWEST_CELLS - 1
    return "," if bare.count(",") >= FEWEST_CELLS - 1 and not has_gaps else " "


def _without_comment(line: str) -> str:
    return re.sub(r'^\s*#.*|(?<=\d)\s+#[^"]*$', "", line) if "#" in line else line


def _decimal_mark(number: str) -> str | None:
    """Returns the mark that must be this number's decimal one, if there is such a mark."""
    marks = re.findall("[.,]", number)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 and not THOUSANDS.fullmatch(number) else None
