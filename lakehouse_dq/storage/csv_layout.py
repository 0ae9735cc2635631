"""Where a CSV file's header is and what parts its values, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from lakehouse_dq.model.errors import StorageError

_SAMPLE_BYTES = 1 << 20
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


def find_layout(content: bytes, file: str, delimiter: str | None, expected: set[str]) -> Layout:
    """The header is the first row with all of the `expected` names, or else the first that is no title."""
    text = content[:_SAMPLE_BYTES].decode(errors="ignore")
    hint = _EXCEL_HINT.match(text)
    skipped = hint.end() if hint else 0
    sample = text[skipped:]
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
    return Layout(delimiter, names, len(text[: skipped + end].encode()))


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
