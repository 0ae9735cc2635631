"""Setting aside the rows that are alone in their partitions changes no row's number."""

import random

import polars as pl
import pytest

from lakehouse_dq.engines.polars_engine import PolarsEngine
from lakehouse_dq.sql.polars import row_numbers
from lakehouse_dq.sql.statements import parse_query

KEYS = {
    "text": [None, None, "", "a", "a", "a", *map(str, range(194))],
    "real": [None, None, 0.0, -0.0, float("nan"), -float("nan"), *map(float, range(1, 195))],
}


@pytest.mark.parametrize("by", ["text", "real", "real, text"])
@pytest.mark.parametrize("order", ["n", "n DESC", "n NULLS LAST, id DESC"])
@pytest.mark.parametrize("wanted", ["= 1", "> 1"])
def test_row_numbers_are_those_that_sorting_gives(monkeypatch, by, order, wanted):
    draw = random.Random(3)
    table = pl.LazyFrame({**KEYS, "n": [draw.choice([None, 1, 2]) for _ in range(200)], "id": range(200)})
    kept, with_company = [], row_numbers._with_company
    monkeypatch.setattr(row_numbers, "FEWEST_ROWS_TO_SIFT", 0)
    monkeypatch.setattr(row_numbers, "_with_company", lambda *a: kept.append(with_company(*a)) or kept[-1])

    def rows(window):
        sql = f"SELECT id, place FROM (SELECT id, {window} AS place FROM t) WHERE place {wanted}"
        engine = PolarsEngine()
        return sorted(engine.collect(engine.query(parse_query(sql), {"t": table})).rows())

    over = f"OVER (PARTITION BY {by} ORDER BY {order}"
    assert rows(f"row_number() {over})") == rows(f"count(*) {over} ROWS UNBOUNDED PRECEDING)") != []
    assert [0 < rows.height <= 6 for rows in kept] == [True]
