"""Label files, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mien.errors import BadData
from mien.training.own.files import plain, read_text

_FILE_COLUMNS = "file", "filename", "file name", "file_name", "image", "picture", "photo", "path"
_UNKNOWN = "", "n/a", "#n/a", "na", "nan", "null"
_OLDEST = 130


class Row(NamedTuple):
    where: str  # the file and the line, for messages
    file: str
    labels: dict[str, str]  # by column, in lower case; unknown ones are left out


def read_table(path: Path) -> list[Row]:
    text = read_text(path)
    header_line, delimiter, columns = _header(path, text)
    file_column = next(name for name in _FILE_COLUMNS if name in columns)
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise BadData(f"{path}, line {header_line}: two columns are called {twice!r}. Rename one.")
    rows = []
    for line, cells in _records(path, text, delimiter, header_line):
        where = f"{path}, line {line}"
        named = dict(zip(columns, cells, strict=False))
        if not any(cells) or list(map(plain, cells)) == columns:  # joined files repeat their header
            continue
        if any(cells[len(columns) :]):
            raise BadData(f"{where}: it has more cells than the header. Put quotes round one that holds {delimiter!r}.")
        if not (file := named.pop(file_column, "")):
            raise BadData(f"{where}: its `{file_column}` cell is empty. Name the picture, or remove the row.")
        labels = {name: plain(cell) for name, cell in named.items() if name and plain(cell) not in _UNKNOWN}
        rows.append(Row(where, file, labels))
    if not rows:
        raise BadData(f"{path}, line {header_line}: no row follows the header.")
    return rows


def read_years(text: str, where: str) -> float:
    try:
        if 0 <= (years := float(text.replace(",", "."))) <= _OLDEST:
            return years
    except ValueError:
        pass
    remedy = "For classes of age, give the column another name"
    raise BadData(f"{where}: `age` is {text!r}, not a number of years from 0 to {_OLDEST}. {remedy}.")


def _header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """The first line that names the column of files and another. Whatever stands above it is a title."""
    for number, line in enumerate(text.split("\n"), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            columns = list(map(plain, cells))
            if set(columns) & set(_FILE_COLUMNS) and sum(map(bool, columns)) > 1:
                return number, delimiter, columns
    raise BadData(f"{path}, line 1: there is no header. It needs a column called `file`, and one for each label.")


def _records(path: Path, text: str, delimiter: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The cells below the first `skip` lines, with the line on which each row begins."""
    lines = io.StringIO(text).readlines()[skip:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skip + 1
    try:
        for cells in reader:
            if any(delimiter in cell.partition("\n")[2] for cell in cells):
                raise csv.Error("a quote is not closed, and swallows the rows below")
            yield line, [cell.strip() for cell in cells]
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise BadData(f"{path}, line {line}: {error}.") from None
