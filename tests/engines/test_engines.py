"""What both engines promise behind the protocol."""

from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from lakehouse_dq.engines.choice import Engines
from lakehouse_dq.engines.polars_engine import PolarsEngine
from lakehouse_dq.engines.protocol import ROWS_PER_FILE
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.model.results import Version
from lakehouse_dq.sql.statements import parse_query
from lakehouse_dq.storage.locations import DiskLocation
from lakehouse_dq.storage.snapshots import DataFile, Snapshot

EVERY_TYPE = pl.DataFrame(
    [
        pl.Series("a b.c`d", [1, None], pl.Int8),
        pl.Series("größe", [float("inf"), None], pl.Float32),
        pl.Series("amount", [Decimal("1.20"), None], pl.Decimal(9, 2)),
        pl.Series("long", [Decimal("1" * 30), None], pl.Decimal(38, 4)),
        pl.Series("text", ["", None]),
        pl.Series("bytes", [b"\x00", None]),
        pl.Series("day", [date(1, 1, 1), None]),
        pl.Series("moment", [datetime(1500, 1, 1, 0, 0, 0, 1, UTC), None]),
        pl.Series("local", [datetime(2024, 3, 31, 2, 30), None]),
        pl.Series("list", [[1, None], None]),
        pl.Series("struct", [{"x y": [datetime(2024, 1, 1, tzinfo=UTC)]}, None]),
        pl.Series("map", [{"k": 1}, None], pl.Map(pl.String, pl.Int32)),
    ]
)


@pytest.fixture
def running(engine):
    with closing(Engines.standalone("Europe/Paris")) as engines:
        yield engines.get(EngineName(engine))


def written(engine, rows, folder, partition_by=()):
    location = DiskLocation(str(folder))
    engine.write(engine.adopt(rows), location, partition_by)
    files = tuple(DataFile(entry.path, entry.size, None) for entry in location.files())
    return Snapshot(version=Version("t", 0, "t"), schema=rows.schema, location=location, files=files)


def test_every_type_survives_a_write_and_a_scan_in_any_folder(running, tmp_path):
    snapshot = written(running, EVERY_TYPE, tmp_path / "a [b] {c}*%20 é#?")

    assert_frame_equal(running.collect(running.scan(snapshot)), EVERY_TYPE)
    assert_frame_equal(snapshot.scan().collect(), EVERY_TYPE)
    assert running.schema(running.scan(snapshot)) == EVERY_TYPE.schema


def test_no_rows_and_untyped_nulls_keep_their_schema(running):
    for rows in (EVERY_TYPE.clear(), EVERY_TYPE.with_columns(nothing=None)):
        assert_frame_equal(running.collect(running.adopt(rows)), rows)


def test_each_file_holds_one_partition_with_all_of_its_columns(running, tmp_path):
    values = [None, "", "__HIVE_DEFAULT_PARTITION__", "a/b", "A/b"]
    rows = pl.DataFrame({"the key": values * 2, "n": range(10)})

    snapshot = written(running, rows, tmp_path, ["the key"])

    parts = [pl.read_parquet(uri, hive_partitioning=False) for uri in snapshot.uris]
    assert [part["the key"].n_unique() for part in parts] == [1] * 5
    assert_frame_equal(running.collect(running.scan(snapshot)), rows, check_row_order=False)


def test_files_are_bounded_and_a_scan_can_say_which_holds_a_row(running, tmp_path):
    snapshot = written(running, pl.select(n=pl.int_range(ROWS_PER_FILE * 2 + 1)), tmp_path)

    by_file = parse_query("SELECT origin, count(*) AS n FROM t GROUP BY origin")
    counts = running.collect(running.query(by_file, {"t": running.scan(snapshot, "origin")}))

    assert counts["n"].max() <= ROWS_PER_FILE
    assert counts["n"].sum() == ROWS_PER_FILE * 2 + 1
    assert {uri.rpartition("/")[2] for uri in counts["origin"]} == {file.path for file in snapshot.files}


def test_tables_are_known_by_their_whole_or_last_names(running):
    tables = {
        key: running.adopt(pl.DataFrame({"id": [1], "v": [key]})) for key in ("s1.c", "s2.c", "main.s.d")
    }
    query = parse_query(
        "SELECT s1.c.v AS a, S2.C.v AS b, d.v AS c, main.s.d.v AS d "
        "FROM s1.c JOIN s2.c ON s1.c.id = s2.c.id JOIN main.s.d ON s.d.id = s1.c.id"
    )

    assert running.collect(running.query(query, tables)).rows() == [("s1.c", "s2.c", "main.s.d", "main.s.d")]


def test_narrowing_keeps_rows_that_differ_only_in_where_their_null_is(running):
    common = pl.select(a=pl.int_range(5000), b=pl.int_range(5000))
    sides = [
        pl.concat([common, pl.DataFrame([row], common.schema, orient="row")])
        for row in [(7, None), (None, 7)]
    ]

    narrowed = running.narrow(*map(running.adopt, sides))

    kept = [running.collect(side).rows() for side in (narrowed.first, narrowed.second)]
    assert (narrowed.first_rows, narrowed.second_rows) == (5001, 5001)
    assert set(kept[0]) ^ set(kept[1]) == {(7, None), (None, 7)}
    assert len(kept[0]) < 100


def test_nanoseconds_are_refused_and_never_cut(running):
    def adopted(nanoseconds):
        rows = pl.DataFrame({"at": pl.Series([nanoseconds, None]).cast(pl.Datetime("ns"))})
        return running.collect(running.adopt(rows))["at"].to_list()

    assert adopted(1000) == [datetime(1970, 1, 1, 0, 0, 0, 1), None]
    with pytest.raises(EvaluationError, match="'at' holds nanoseconds"):
        adopted(1001)


@pytest.mark.parametrize("key", [["n"], ["text"], ["text", "n"]])
def test_every_repeated_key_is_a_suspect_and_the_rest_are_counted(running, key):
    numbers = [*range(-200, 200), 2**63 - 1, -(2**63), -1, 63, None, None]
    rows = pl.DataFrame({"n": numbers}).with_columns(text=pl.col("n").cast(pl.String))

    suspects = running.suspects(running.adopt(rows), key, None)

    counts = running.collect(suspects.rows).group_by(key).len()
    assert {str(value) for value in counts.filter(pl.col("len") == 2)[key[0]]} == {"-1", "63", "None"}
    assert suspects.cleared + counts["len"].sum() == len(numbers)


@pytest.mark.spark
def test_a_spark_frames_null_struct_is_taken_in_though_its_fields_cannot_be_null(spark):
    frame = spark.sql("SELECT IF(id = 1, NULL, named_struct('x', array(id))) AS `a.b` FROM range(0, 2, 1, 1)")

    assert PolarsEngine().adopt(frame).collect().rows() == [({"x": [0]},), (None,)]
