"""A CSV file as columns of text, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from typing import Any

import polars as pl

from lakehouse_dq.model.errors import StorageError

_SAMPLE_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 22
_SAMPLE_ROWS = 50
_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    """One for each value of a row; empty for a blank column, as a spreadsheet leaves at the edge."""
    start: int
    """At which byte the rows begin."""
    lines_above: int


def find_layout(content: bytes, file: str, delimiter: str | None, expected: set[str]) -> Layout:
    """The header is the first row with all of the `expected` names, or else the first that is no title."""
    text = content[:_SAMPLE_BYTES].decode(errors="ignore")
    hint = _EXCEL_HINT.match(text)
    skipped = hint.end() if hint else 0
    sample = text[skipped : skipped + _SAMPLE_BYTES // 4]
    delimiter = delimiter or (hint[1] if hint else _sniff(sample))
    rows = list(islice(_rows(sample, delimiter), _SAMPLE_ROWS))
    if not rows:
        raise StorageError(f"{file} is empty. A CSV file needs at least its header.")
    width = Counter(len(cells) for cells, _ in reversed(rows)).most_common(1)[0][0]
    named = [row for row in rows if expected and expected <= {cell.lower() for cell in row[0]}]
    # A title or a note fills only its first cell, in a file whose rows have more.
    untitled = [row for row in rows if width == 1 or any(row[0][1:])]
    cells, end = (named or untitled or rows)[0]
    if repeated := [name for name, count in Counter(map(str.lower, cells)).items() if name and count > 1]:
        raise StorageError(f"{file} has two columns named '{repeated[0]}'. Rename one.")
    filled = {position for row, at in rows if at > end for position, cell in enumerate(row) if cell}
    names = [name or (f"_c{position}" if position in filled else "") for position, name in enumerate(cells)]
    above = text[: skipped + end]
    return Layout(delimiter, names, len(above.encode()), len(above.splitlines()))


def read_blocks(content: bytes, file: str, layout: Layout) -> Iterator[pl.DataFrame]:
    """At least one. An empty value is NULL, and a row with no values is no row."""
    # Unlike Polars, Arrow notices a row with too few or too many values.
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    positions = [str(position) for position in range(len(layout.names))]

    def on_uneven_row(row: Any) -> str:
        return "error" if row.text.strip(f" \t{layout.delimiter}") else "skip"

    body, has_quotes = memoryview(content)[layout.start :], content.find(b'"', layout.start) >= 0
    try:
        blocks = arrow_csv.open_csv(
            pa.BufferReader(body or b"\n"),
            arrow_csv.ReadOptions(column_names=positions, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=has_quotes, invalid_row_handler=on_uneven_row
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        block = None
        for block in blocks:
            yield _named(block, file, layout)
    except pa.ArrowInvalid:
        raise StorageError(_fault(body, file, layout)) from None
    # Arrow lets an unclosed quote swallow the rest of the file.
    if (
        has_quotes
        and content.count(b'"', layout.start) % 2
        and (fault := _fault(body, file, layout, otherwise=""))
    ):
        raise StorageError(fault)
    if block is None:
        yield _named(blocks.schema.empty_table(), file, layout)


def _named(block: Any, file: str, layout: Layout) -> pl.DataFrame:
    rows = pl.DataFrame(block)
    if all(column.null_count for column in block.columns):
        rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    if all(layout.names):
        rows.columns = layout.names
        return rows
    names = {position: name for position, name in zip(rows.columns, layout.names, strict=True) if name}
    if stray := [int(column.name) + 1 for column in rows if column.name not in names and column.count()]:
        raise StorageError(
            f"{file} has values in column {stray[0]}, which the header does not name. Name it."
        )
    return rows.select(list(names)).rename(names)


def _sniff(sample: str) -> str:
    """Titles and blank rows mislead the sniffer, so it sees only lines that could be rows."""
    lines = [line for line in sample.splitlines()[:_SAMPLE_ROWS] if line.strip(f" {_DELIMITERS}")]
    for start in range(min(len(lines), 6)):
        with suppress(csv.Error):
            return csv.Sniffer().sniff("\n".join(lines[start:])[:8192], _DELIMITERS).delimiter
    return ","


def _rows(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row that has a value, and where it ends."""
    stream = StringIO(text, newline="")
    with suppress(csv.Error):
        for cells in csv.reader(iter(stream.readline, ""), delimiter=delimiter, skipinitialspace=True):
            if any(stripped := [cell.strip() for cell in cells]):
                yield stripped, stream.tell()


def _fault(body: memoryview, file: str, layout: Layout, otherwise: str | None = None) -> str:
    """Names the line, and never a value, which may be sensitive."""
    above = layout.lines_above
    reader = csv.reader(StringIO(str(body, "utf-8"), newline=""), delimiter=layout.delimiter, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and len(cells) != len(layout.names):
                return (
                    f"{file}:{line} has {len(cells)} value(s), and the header has {len(layout.names)}. "
                    f"Put quotes around a value that holds {layout.delimiter!r}, or set `delimiter`."
                )
            line = above + reader.line_num + 1
    except csv.Error:
        return (
            f"{file}:{line} has a quote that is not closed. Close it, and double any quote inside a value. "
            f"A row may be {_BLOCK_BYTES >> 20} MB long at most."
        )
    return f"{file} is not well-formed CSV. Check its quotes." if otherwise is None else otherwise
