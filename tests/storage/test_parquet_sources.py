from datetime import UTC, date, datetime

import polars as pl
import pytest

from lakehouse_dq import LdqError


@pytest.fixture
def read(project, engine):
    def read(files, **settings):
        for name, rows in files.items():
            pl.DataFrame(rows).write_parquet(project.root / "data" / name, mkdir=True)
        project.configure(sources={"raw.part": {"path": "data", **settings}})
        return project.lakehouse.query("SELECT * FROM raw.part ORDER BY id")

    return read


def test_files_that_differ_give_every_column_at_its_widest(read):
    narrow = pl.DataFrame({"id": [1]}, {"id": pl.Int32})

    frame = read({"a.parquet": narrow, "b.parquet": {"note": ["x"], "ID": [2**40]}})

    assert frame.to_dicts() == [{"id": 1, "note": None}, {"id": 2**40, "note": "x"}]


@pytest.fixture
def scattered(monkeypatch):
    monkeypatch.setattr("lakehouse_dq.storage.snapshots.MANY_FILES", 3)
    monkeypatch.setattr("lakehouse_dq.storage.snapshots._FILES_AT_ONCE", 2)


@pytest.mark.parametrize("path", ["{}.parquet", "part={}/rows.parquet"])
def test_many_small_files_give_the_same_rows(read, scattered, path):
    frame = read({path.format(n): {"id": [n, n]} for n in range(3)})

    assert frame.rows() == [(n,) * (1 + ("=" in path)) for n in (0, 0, 1, 1, 2, 2)]


@pytest.mark.parametrize("odd", range(3))
def test_one_of_many_small_files_may_differ(read, scattered, odd):
    frame = read({f"{n}.parquet": {"id": [n], **({"note": ["x"]} if n == odd else {})} for n in range(3)})

    assert frame.rows() == [(n, "x" if n == odd else None) for n in range(3)]


def test_a_zone_in_one_of_many_small_files_is_noticed(read, scattered):
    with pytest.raises(LdqError, match=r"at is TIMESTAMP_NTZ in .*0.parquet, and TIMESTAMP in .*1.parquet"):
        read(
            {
                f"{n}.parquet": {"id": [n], "at": [datetime(2024, 1, 1, tzinfo=UTC if n == 1 else None)]}
                for n in range(3)
            }
        )


def test_types_that_do_not_agree_name_both_files(read):
    with pytest.raises(LdqError, match=r"id is BIGINT in .*a.parquet, and STRING in .*b.parquet"):
        read({"a.parquet": {"id": [1]}, "b.parquet": {"id": ["x"]}})


def test_folder_names_give_columns_and_keep_their_zeros(read):
    frame = read(
        {
            "day=2024-01-31/n=1/code=007/a.parquet": {"id": [1]},
            "day=2024-02-01/n=__HIVE_DEFAULT_PARTITION__/code=a%2Fb/a.parquet": {"id": [2]},
        }
    )

    assert frame.rows() == [(1, date(2024, 1, 31), 1, "007"), (2, date(2024, 2, 1), None, "a/b")]


def test_a_declared_type_converts_exactly_or_not_at_all(read):
    files = {"a.parquet": {"id": [1], "day": ["2024-01-31"], "size": [1.5]}}

    assert read(files, schema={"Day": "date"}).to_dicts() == [
        {"id": 1, "Day": date(2024, 1, 31), "size": 1.5}
    ]
    with pytest.raises(LdqError, match=r"size holds '1\.5'"):
        read(files, schema={"size": "int"})


def test_nanoseconds_are_cut_only_when_asked(read):
    def at(nanoseconds):
        return {"a.parquet": {"id": [1], "at": pl.Series([nanoseconds]).cast(pl.Datetime("ns"))}}

    moment = datetime(1970, 1, 1, microsecond=1)

    assert read(at(1000))["at"].item() == moment
    assert read(at(1001), schema={"at": "timestamp_ntz"})["at"].item() == moment
    with pytest.raises(LdqError, match="holds nanoseconds"):
        read(at(1001))
