"""CSV and JSON-lines sources. Nothing is guessed: a CSV column is text unless `schema` gives its type."""

import json
from codecs import BOM_UTF8, getincrementaldecoder, lookup
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import chain

import polars as pl
from polars.exceptions import PolarsError

from lakehouse_dq.model.declarations import SourceDeclaration
from lakehouse_dq.model.errors import StorageError
from lakehouse_dq.sql import types
from lakehouse_dq.storage.csv_layout import Layout, find_layout
from lakehouse_dq.storage.csv_rows import Block, RowError, read_blocks
from lakehouse_dq.storage.locations import Location, reaching
from lakehouse_dq.storage.text_values import convert, declared_spellings

_LARGEST_EXACT_DOUBLE = 2**53
_PIECE_BYTES = 1 << 22
_ROWS_TO_CONVERT = 100_000
_Part = tuple[Location, pl.DataFrame]


def csv_schema(source: SourceDeclaration, file: Location) -> types.Schema:
    """From the header alone."""
    layout = _layout(source, file, next(_utf8(source, file), b""))
    header = pl.DataFrame(schema=dict.fromkeys(filter(None, layout.names), types.STRING))
    return _typed(source, [(file, header)]).schema


def read_csv(source: SourceDeclaration, files: Sequence[Location]) -> pl.DataFrame:
    """Rows are converted while the next are parsed, and their text then need not be kept."""

    def converted(blocks: Iterable[Block]) -> pl.DataFrame:
        return _typed(source, [(block.file, block.frame()) for block in blocks])

    with ThreadPoolExecutor(2) as aside:
        typed = [aside.submit(converted, blocks) for blocks in _batches(_blocks(source, files))]
    if any(rows.exception() for rows in typed):
        # Only all of the text tells a bad value's row, and how many more there are.
        del typed
        return converted(_blocks(source, files))
    return _typed(source, [(files[0], rows.result()) for rows in typed])


def _blocks(source: SourceDeclaration, files: Sequence[Location]) -> Iterator[Block]:
    first: set[str] | None = None
    header, layout = b"", None
    for file in files:
        content = next(pieces := _utf8(source, file), b"")
        # Finding the layout takes longer than reading a small file, and most have the header of the last.
        if not (layout and all(layout.names) and header.endswith(b"\n") and content.startswith(header)):
            layout = _layout(source, file, content)
            header = content[: layout.start]
        names = {name.lower() for name in layout.names if name}
        first = names if first is None else first
        if differing := first ^ names:
            raise StorageError(
                f"{file.uri} and {files[0].uri} differ in their columns: {', '.join(sorted(differing))}. "
                f"Make the headers agree, or narrow the `path` of {source.name}."
            )
        try:
            yield from read_blocks(chain([content[layout.start :]], pieces), file, layout)
        except RowError as error:
            raise StorageError(
                f"{file.uri}:{_line(source, file, layout.start + error.offset)} {error}"
            ) from None


def _line(source: SourceDeclaration, file: Location, offset: int) -> int:
    line, last = 1, b""
    for piece in _utf8(source, file):
        above = piece[:offset]
        line += above.count(b"\n") + above.count(b"\r") - (last + above).count(b"\r\n")
        if (offset := offset - len(piece)) <= 0:
            break
        last = piece[-1:]
    return line


def _batches(blocks: Iterator[Block]) -> Iterator[list[Block]]:
    batch, height = [], 0
    for block in blocks:
        batch.append(block)
        if (height := height + block.table.num_rows) >= _ROWS_TO_CONVERT:
            yield batch
            batch, height = [], 0
    if batch:
        yield batch


def read_json_lines(source: SourceDeclaration, files: Sequence[Location]) -> pl.DataFrame:
    parts = [(file, _json_rows(source, file)) for file in files]
    present = {name.lower() for _, rows in parts for name in rows.columns}
    # A key that no row has is NULL in each, as it is when only some rows lack it.
    absent = {name: dtype for name, dtype in source.schema.items() if name.lower() not in present}
    return _typed(source, [*parts, (files[0], pl.DataFrame(schema=absent))])


def _layout(source: SourceDeclaration, file: Location, content: bytes) -> Layout:
    return find_layout(content, file.uri, source.delimiter, {name.lower() for name in source.schema})


def _utf8(source: SourceDeclaration, file: Location) -> Iterator[bytes]:
    """The file in pieces, as UTF-8 with no byte-order mark."""
    fix = f"Set `encoding` on {source.name}, such as cp1252 or utf-16, or save the file as UTF-8."
    decoder, mark = getincrementaldecoder(source.encoding)(), BOM_UTF8
    is_utf8 = lookup(source.encoding).name == "utf-8"
    with reaching(file), file.open() as content:
        try:
            while piece := content.read(_PIECE_BYTES):
                # Most files are ASCII, and then need no copy.
                if not (is_utf8 and piece.isascii() and not decoder.getstate()[0]):
                    piece = decoder.decode(piece).encode().removeprefix(mark)
                if b"\0" in piece:
                    raise StorageError(
                        f"{file.uri} holds NUL characters, so it is not {source.encoding} text. {fix}"
                    )
                mark = b""
                yield piece
            decoder.decode(b"", final=True)
        except UnicodeError:
            raise StorageError(f"{file.uri} is not {source.encoding} text. {fix}") from None


def _typed(source: SourceDeclaration, parts: Sequence[_Part]) -> pl.DataFrame:
    """The files' rows together, with columns matched by name in any case, and the declared ones converted."""
    spelled = declared_spellings(
        source, [name for _, part in parts for name in part.columns], parts[0][0].uri
    )
    usual = set(spelled.values())
    named = [p if usual.issuperset(p.columns) else p.rename(lambda n: spelled[n.lower()]) for _, p in parts]
    rows = pl.concat(named, how="diagonal_relaxed")

    def place(index: int) -> str:
        heights: Counter[Location] = Counter()
        for file, part in parts:
            heights[file] += part.height
        for file, height in heights.items():
            if index < height:
                return f"{file.uri}, data row {index + 1}"
            index -= height
        raise IndexError(index)

    rows = rows.with_columns(
        convert(rows[name], dtype, source, place) for name, dtype in source.schema.items()
    )
    # A whole schema also fixes the order, so that moving a column in the file changes nothing.
    return rows[list(source.schema)] if len(source.schema) == rows.width else rows


def _json_rows(source: SourceDeclaration, file: Location) -> pl.DataFrame:
    text = b"".join(_utf8(source, file))
    if not text or text.isspace():
        return pl.DataFrame()
    try:
        rows = pl.read_ndjson(text, infer_schema_length=None)
    except PolarsError:
        list(_objects(text, file))
        raise StorageError(f"{file.uri} has a key whose values differ in kind. Make them agree.") from None
    declared = {name.lower(): dtype for name, dtype in source.schema.items()}
    # Polars reads a fraction as a double, and may round a long number. Those are read again, as text.
    exact = [
        column.name
        for column in rows
        if column.dtype.is_float() and not declared.get(column.name.lower(), types.DOUBLE).is_float()
    ]
    if exact:
        objects = list(_objects(text, file))
        rows = rows.with_columns(
            pl.Series(name, [row.get(name) for row in objects], pl.String) for name in exact
        )
    for column in rows:
        is_guessed = column.dtype.is_float() and column.name.lower() not in declared
        if is_guessed and (column.abs() >= _LARGEST_EXACT_DOUBLE).any():
            raise StorageError(
                f"{file.uri}: {column.name} holds numbers that a double may round. "
                f"Give its type in the `schema` of {source.name}."
            )
    return rows


def _objects(text: bytes, file: Location) -> Iterator[dict[str, object]]:
    for number, line in enumerate(BytesIO(text), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise StorageError(f"{file.uri}:{number} is not a JSON object. Write one whole object a line.")
        yield row
