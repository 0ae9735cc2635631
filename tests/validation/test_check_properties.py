"""Each check type against plain Python, on seeded tables with NULL, NaN, repeated and no rows."""

import math
import random
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from lakehouse_dq.engines import polars_engine, polars_first_rows, polars_keys
from lakehouse_dq.project.checks import CHECK_TYPES
from lakehouse_dq.storage import statistics
from lakehouse_dq.validation import samples, shortcuts, sifting
from tests.support.checks import action, expecting, run_checks, verdicts, write_checks

NAN = float("nan")
NOW = datetime.now(UTC)
COLUMNS = {
    "n": (pl.Int32, [-2, 0, 1, 2, 3, 7]),
    "big": (pl.Int64, [-(2**63), 0, 1, 2**32, 2**63 - 1]),
    "x": (pl.Float64, [NAN, 0.0, -0.0, 0.5, 2.0, math.inf]),
    "m": (pl.Decimal(9, 2), [Decimal("-1.50"), Decimal("0.33"), Decimal("2.00")]),
    "s": (pl.String, ["", "a", "A", "ab", "a\n", "é1"]),
    "d": (pl.Date, [date(2024, 1, day) for day in (1, 2, 3)]),
    "at": (pl.Datetime("us", "UTC"), [NOW - timedelta(hours=hours) for hours in (1, 30, 90)]),
}
KEYS = [["n"], ["x"], ["s"], ["d"], ["n", "big"], ["n", "s"], ["m", "x"], ["big"]]


def some_rows(draw):
    pools = {name: draw.sample(pool, draw.randint(1, len(pool))) for name, (_, pool) in COLUMNS.items()}
    pools = {name: pool + [None] * draw.randint(0, 1) for name, pool in pools.items()}
    return [
        {name: draw.choice(pool) for name, pool in pools.items()} for _ in range(draw.choice([1, 3, 9, 25]))
    ]


def key_of(row, columns):
    return tuple("NaN" if row[name] != row[name] else row[name] for name in columns)


def present(rows, columns, is_ignored):
    return [row for row in rows if not (is_ignored and None in key_of(row, columns))]


def uniqueness(draw, rows, other, ignore):
    key = draw.choice(KEYS)
    copies = Counter(key_of(row, key) for row in present(rows, key, ignore))
    return {"columns": key}, sum(count > 1 for count in copies.values())


def completeness(draw, rows, other, ignore):
    columns = draw.sample(list(COLUMNS), draw.randint(1, 3))
    return {"required_columns": columns}, sum(None in key_of(row, columns) for row in rows)


def in_range(draw, rows, other, ignore):
    column = draw.choice(["n", "big", "x", "m", "d"])
    ends = COLUMNS["d"][1] if column == "d" else list(map(Decimal, ("-2", "0", "0.333", "0.5", "2", "7")))
    low, high = sorted(draw.choices(ends, k=2))
    low, high = draw.choice([(low, high), (low, None), (None, high)])
    values = [row[column] for row in present(rows, [column], ignore)]
    inside = [
        v
        for v in values
        if v is not None and v == v and (low is None or v >= low) and (high is None or v <= high)
    ]
    bounds = {key: str(end) for key, end in (("min_value", low), ("max_value", high)) if end is not None}
    return {"column": column, **bounds}, len(values) - len(inside)


def accepted_values(draw, rows, other, ignore):
    column = draw.choice(["n", "x", "m", "s", "d"])
    listed = draw.sample([*COLUMNS[column][1], None], 2)
    known = {key_of({column: value}, [column]) for value in listed}
    written = [None if value is None else str(value) for value in listed]
    wrong = sum(key_of(row, [column]) not in known for row in present(rows, [column], ignore))
    return {"column": column, "values": written}, wrong


def pattern(draw, rows, other, ignore):
    regex = draw.choice(["a", "a|ab", "a?", "[a-z]+", ".[0-9]", r"\w*", "(?i)a.?"])
    values = [row["s"] for row in present(rows, ["s"], ignore)]
    return {"column": "s", "regex": regex}, sum(
        v is None or not re.fullmatch(regex, v, re.ASCII) for v in values
    )


def referential_integrity(draw, rows, other, ignore):
    ours, theirs = draw.choice([*((key, key) for key in KEYS), (["n"], ["big"]), (["n", "n"], ["n", "n"])])
    known = {key_of(row, theirs) for row in present(other, theirs, True)}
    fields = {"reference": "src.other", "source_columns": ours, "reference_columns": theirs}
    return fields, sum(key_of(row, ours) not in known for row in present(rows, ours, ignore))


def all_lookups_found(draw, rows, other, ignore):
    key, results = draw.choice(KEYS), draw.sample(list(COLUMNS), 2)

    def is_found(row):
        matches = [found for found in present(other, key, True) if key_of(found, key) == key_of(row, key)]
        return matches and (ignore or all(None not in key_of(found, results) for found in matches))

    fields = {"lookup_table": "src.other", "lookup_columns": key, "lookup_result_columns": results}
    return fields, sum(not is_found(row) for row in present(rows, key, ignore))


def row_count(draw, rows, other, ignore):
    low, high = sorted(draw.choices([0, 1, 3, 9], k=2))
    return {"min_value": low, "max_value": high}, int(not low <= len(rows) <= high)


def schema_match(draw, rows, other, ignore):
    kept, retyped = draw.randint(2, len(COLUMNS)), draw.randint(0, 1)
    return {"reference": f"shape.v{kept}_{retyped}"}, len(COLUMNS) - kept + retyped


def freshness(draw, rows, other, ignore):
    hours = draw.choice([10, 50])
    is_fresh = any(row["at"] and NOW - row["at"] <= timedelta(hours=hours) for row in rows)
    return {"column": "at", "max_age": f"{hours}h"}, int(not is_fresh)


def custom_expectations(draw, rows, other, ignore):
    meanings = {
        "n > -2": ("n", lambda n: n > -2),
        "n BETWEEN 0 AND 7": ("n", lambda n: 0 <= n <= 7),
        "m < 2": ("m", lambda m: m < 2),
        "m = 0.33": ("m", lambda m: m == Decimal("0.33")),
        "x <= 2": ("x", lambda x: x <= 2),
    }
    chosen = draw.sample(list(meanings), draw.randint(1, 2))
    tests = [meanings[text] for text in chosen]
    wrong = sum(not all(ignore if row[c] is None else holds(row[c]) for c, holds in tests) for row in rows)
    return {"expectations": expecting(*chosen)["expectations"]}, wrong


def custom_sql(draw, rows, other, ignore):
    return {"sql": "SELECT * FROM src.t WHERE x > 1"}, sum(not (row["x"] or 0) <= 1 for row in rows)


ORACLES = {name: globals()["in_range" if name == "range" else name] for name in CHECK_TYPES}


def write_cases(project, seeds, checks_of_a_type):
    """The verdicts that plain Python gives. The first seed's table is empty, and the second's reference."""
    schema = {name: dtype for name, (dtype, _) in COLUMNS.items()}
    wanted = {}
    for seed in seeds:
        draw = random.Random(seed)
        rows, other = ([] if seed == empty else some_rows(draw) for empty in seeds[:2])
        project.source(f"s{seed}.t", pl.DataFrame(rows, schema))
        project.source(f"s{seed}.other", pl.DataFrame(other, schema))
        actions = {}
        for n, (test_type, oracle) in enumerate(list(ORACLES.items()) * checks_of_a_type):
            ignore = "nulls" in CHECK_TYPES[test_type].model_fields and draw.random() < 0.4
            is_filtered = draw.random() < 0.3
            examined = [row for row in rows if not is_filtered or (row["n"] or 0) > 0]
            fields, violations = oracle(draw, examined, other, ignore)
            fields |= ({"nulls": "ignore"} if ignore else {}) | ({"filter": "n > 0"} if is_filtered else {})
            actions[f"{test_type} {seed}.{n}"] = action(test_type, **fields)
            wanted[f"{test_type} {seed}.{n}"] = ("failed" if violations else "passed", violations)
            if test_type == "schema_match":
                kept, retyped = map(int, re.findall("[0-9]+", fields["reference"]))
                columns = ["CAST(n AS BIGINT) AS n" if retyped else "n", *list(COLUMNS)[1:kept]]
                project.sql("View", fields["reference"], f"SELECT {', '.join(columns)} FROM s{seed}.t")
        write_checks(project, actions, path := f"sql/checks/{seed}.yaml")
        project.edit(path, "src.", f"s{seed}.")
    return wanted


@pytest.fixture(params=["few", "many"])
def however_many_are_broken(request, engine, monkeypatch):
    """Each engine has one way for a few broken rows, and another for many."""
    if request.param == "many":
        monkeypatch.setattr(polars_first_rows, "ROWS_TO_SORT", 5)
        monkeypatch.setattr(polars_engine, "_ROWS_IN_A_BATCH", 7)
        if engine == "spark":
            monkeypatch.setattr("lakehouse_dq.engines.spark.engine._MOST_FETCHED_ROWS", 0)


@pytest.fixture
def every_shortcut(monkeypatch):
    monkeypatch.setattr(shortcuts, "FEWEST_ROWS_FOR_A_LOOKUP", 0)
    monkeypatch.setattr(shortcuts, "SMALLEST_LARGE_TABLE", 0)
    monkeypatch.setattr(sifting, "FEWEST_ROWS", 0)
    monkeypatch.setattr(polars_first_rows, "ROWS_TO_SORT", 3)
    monkeypatch.setattr(polars_keys, "MOST_HELD_ROWS", 3)
    monkeypatch.setattr(statistics, "SMALLEST_FILE_WORTH_A_FOOTER", 0)


def test_each_check_type_counts_as_plain_python_does(project, engine, every_shortcut):
    wanted = write_cases(project, range(3), 1) if engine == "spark" else write_cases(project, range(12), 4)
    assert verdicts(project.lakehouse.test()) == wanted


@pytest.mark.parametrize("most_held", [3, 100])
def test_no_shortcut_changes_a_count_or_a_sample(project, every_shortcut, monkeypatch, most_held):
    monkeypatch.setattr(polars_keys, "MOST_HELD_ROWS", most_held)
    monkeypatch.setattr(polars_keys, "MOST_LISTED_KEYS", most_held)
    wanted = write_cases(project, range(100, 110), 4)
    taken, take = [], shortcuts.Shortcuts.take

    def noting(self, rules):
        found = list(take(self, rules))
        taken.extend((bool(rule.unique), bool(rule.lookup), t.violations > 0) for rule, t in found)
        return found

    def outcomes():
        report = project.lakehouse.test()
        assert verdicts(report) == wanted
        return {r.node.name: (r.examined, r.diagnostics) for r in report.results}

    monkeypatch.setattr(shortcuts.Shortcuts, "take", noting)
    quick = outcomes()
    monkeypatch.setattr(shortcuts.Shortcuts, "take", lambda self, rules: ())
    monkeypatch.setattr(samples, "is_a_filter", lambda rule: False)
    assert quick == outcomes()
    # A rule of each row, a repeat and a lookup, each both passing and failing.
    assert len(set(taken)) == 6


def test_reading_only_the_broken_rows_changes_nothing(project, however_many_are_broken, monkeypatch):
    draw, schema = random.Random(2), {name: COLUMNS[name][0] for name in ("x", "s", "n", "d")}
    rows = [{name: draw.choice([*COLUMNS[name][1], None]) for name in schema} for _ in range(40)]
    project.source("src.t", pl.DataFrame(rows, schema).with_columns(kind=pl.lit("a")))
    conditions = ["kind = 'a'", "kind LIKE 'a%'", "s <> 'ab'", "x < 2", "n > 0 OR s = 'A'", "nvl(n, 0) < 8"]
    actions = {text: expecting(text) for text in conditions} | {"parts": expecting("n < 7", "d IS NOT NULL")}
    write_checks(project, actions | {"filtered": expecting("n > 0", filter="s <> 'a'")})
    taken, take = [], shortcuts.Shortcuts.take

    def outcomes():
        return {r.node.name: (r.counts, r.examined, r.diagnostics) for r in project.lakehouse.test().results}

    def noting(self, rules):
        taken.extend(take(self, rules))
        return taken

    plain = outcomes()
    monkeypatch.setattr(sifting, "FEWEST_ROWS", 0)
    monkeypatch.setattr(shortcuts.Shortcuts, "take", noting)
    assert outcomes() == plain
    assert len(taken) == 10


@pytest.mark.parametrize("lead", [("s", "d", "m"), ("at", "big", "x"), ("n", "x"), ("x", "m")])
def test_samples_kept_as_the_rows_pass_are_those_that_sorting_gives(
    project, however_many_are_broken, monkeypatch, lead
):
    draw, schema = random.Random(1), {name: COLUMNS[name][0] for name in (*lead, *COLUMNS)}
    rows = [{name: draw.choice([*COLUMNS[name][1], None]) for name in schema} for _ in range(80)]
    project.source("src.t", pl.DataFrame(rows, schema))
    project.configure(sample_rows=8)
    actions = {text: expecting(text) for text in ("n > 1", "s = 'a'", "m > 0 OR x > 0")}
    write_checks(project, actions | {"filtered": expecting("big > 0", filter="d IS NOT NULL")})

    def diagnostics():
        return {r.node.name: r.diagnostics for r in project.lakehouse.test().results}

    with monkeypatch.context() as unsorted:
        unsorted.delattr(samples, "_sampled_alone")
        kept = diagnostics()
    monkeypatch.setattr(samples, "is_a_filter", lambda rule: False)
    assert kept == diagnostics()
    assert [len(rows) for rows in kept.values()] == [8] * 4


@pytest.mark.parametrize("by_arrow", [False, True])
def test_a_files_statistics_hide_no_nan_from_a_search_for_broken_rows(
    project, engine, every_shortcut, by_arrow
):
    rows = pl.DataFrame({"x": [0.5, NAN, 1.5], "y": [-0.0, 0.0, 0.0]})
    rows.write_parquet(project.root / "t.parquet", use_pyarrow=by_arrow)
    project.configure(sources={"src.t": {"path": "t.parquet"}})

    for text in ("x <= 2", "x < 2 AND x IS NOT NULL", "NOT x > 2", "coalesce(x BETWEEN 0 AND 2, false)"):
        assert verdicts(run_checks(project, {"c": expecting(text)})) == {"c": ("failed", 1)}


def test_samples_that_share_a_scan_are_in_order_whatever_the_types(project, however_many_are_broken):
    columns = "NULL AS a, id = 1 AS flag, unhex(hex(9 - id)) AS bytes, INTERVAL 1 DAY AS span, array(id) AS b"
    project.sql("View", "src.t", f"SELECT {columns}, id FROM range(4)")

    report = run_checks(project, {"a": expecting("id > 2"), "b": expecting("id = 2")})

    assert [[row["id"] for row in r.diagnostics] for r in report.results] == [[2, 0, 1], [3, 0, 1]]


def test_a_date_beyond_pythons_years_does_not_change_how_the_others_are_shown(project):
    moments = "VALUES (1, TIMESTAMP_NTZ '2024-01-31 10:00:00'), (2, TIMESTAMP_NTZ '9999-12-31 10:00:00')"
    project.sql("View", "src.t", f"SELECT id, at + INTERVAL 1 DAY AS at FROM {moments} AS t(id, at)")

    report = run_checks(project, {"first": expecting("id <> 1"), "both": expecting("id > 2")})

    assert report["first"].diagnostics[0]["at"] == "2024-02-01T10:00:00"
    assert [row["at"][:12] for row in report["both"].diagnostics] == ["2024-02-01T1", "+10000-01-01"]


def test_an_error_late_in_the_scan_for_broken_rows_is_no_pass(
    project, however_many_are_broken, every_shortcut
):
    rows = pl.DataFrame({"n": range(3000), "divisor": [1] * 2999 + [0]})
    rows.write_parquet(project.root / "t.parquet", row_group_size=100)
    project.configure(sources={"src.t": {"path": "t.parquet"}})

    report = run_checks(project, {"late": expecting("n / divisor >= 0"), "other": expecting("n % 2 = 0")})

    assert (report["late"].status, "DIVIDE_BY_ZERO" in report["late"].error_message) == ("invalid", True)
    assert report["other"].counts == {"violation_count": 1500}


def test_samples_that_share_a_scan_keep_their_nested_values(project, however_many_are_broken):
    columns = "id, map('k', id) AS `a map`, IF(id = 1, NULL, named_struct('x', array(id))) AS `a.b`"
    project.sql("View", "src.t", f"SELECT {columns} FROM range(3)")

    report = run_checks(project, {"first": expecting("id > 1"), "last": expecting("id < 2")})

    assert [*report["first"].diagnostics, *report["last"].diagnostics] == [
        {"id": n, "a map": {"k": n}, "a.b": None if n == 1 else {"x": [n]}} for n in range(3)
    ]
