"""The first three workloads on data unlike TPC-H: in no order, with text keys, doubles and many defects."""

from pathlib import Path

import polars as pl

from benchmarks.suite import Check, Model, Suite
from benchmarks.tools import diffly
from benchmarks.tpch import Tpch
from benchmarks.workloads import Workload, beside_soda, building, on_spark

_EVENTS, _USERS, _PRODUCTS = 4_000_000, 300_000, 40_000
_FILES = 8
_KINDS = ("view", "click", "search", "basket", "order")
_COUNTRIES = ("DE", "FR", "GB", "IN", "JP", "US")
_UUID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
_N = pl.col("n")


def _drawn(seed: int, below: int) -> pl.Expr:
    return (_N.hash(seed) % below).cast(pl.Int64)


def _one_of(seed: int, values: tuple[str, ...]) -> pl.Expr:
    return _drawn(seed, len(values)).replace_strict(dict(enumerate(values)))


def _spoiled(value: pl.Expr, one_in: int, by: object) -> pl.Expr:
    return pl.when(_drawn(one_in, one_in) == 0).then(pl.lit(by)).otherwise(value)


def _uuid(number: pl.Expr) -> pl.Expr:
    digits = pl.concat_str(number.hash(seed).reinterpret(dtype=pl.Int64).abs() for seed in (1, 2, 3))
    return pl.concat_str(
        [digits.str.slice(*at) for at in ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))], separator="-"
    )


def _user_id(number: pl.Expr) -> pl.Expr:
    return (number.hash(4) // 2).cast(pl.Int64)


def _moment(seed: int) -> pl.Expr:
    return (1_700_000_000_000_000 + _drawn(seed, 365 * 86_400_000_000)).cast(pl.Datetime("us"))


def _tables(tpch: Tpch) -> dict[str, Path]:
    users, products = int(_USERS * tpch.scale), int(_PRODUCTS * tpch.scale)
    events = {
        "event_id": _uuid(pl.when(_drawn(5, 500) == 0).then(_N - 1).otherwise(_N)),
        "user_id": _user_id(_drawn(6, users + users // 200)),
        "sku": pl.format("SKU-{}", _drawn(7, products + 3)),
        "happened_at": _moment(8),
        "kind": _spoiled(_one_of(9, _KINDS), 150, "VIEW"),
        "amount": _spoiled(_drawn(10, 50_000) / 100, 120, -1.0),
        "quantity": _drawn(11, 9).cast(pl.Int32) + 1,
        "url": pl.format("https://shop.example/{}/{}", _one_of(12, _COUNTRIES), _drawn(13, 1_000_000)),
        "referrer": _spoiled(pl.format("site{}.example", _drawn(14, 2000)), 3, None),
        "is_mobile": _drawn(15, 2) == 0,
    }
    people = {
        "user_id": _user_id(_N),
        "email": pl.format("user{}{}mail{}.example", _N, _spoiled(pl.lit("@"), 90, " at "), _drawn(16, 50)),
        "country": _one_of(17, _COUNTRIES),
        "joined_at": _moment(18),
    }
    goods = {"sku": pl.format("SKU-{}", _N), "category": _one_of(19, _KINDS), "price": _drawn(20, 9000) / 100}

    def kept(name: str, count: int, columns: dict[str, pl.Expr]) -> Path:
        rows = pl.select(n=pl.int_range(count), eager=False).select(**columns)
        return tpch.kept(f"clickstream/{name}", lambda folder: _write(rows, folder))

    return {
        "events": kept("events", int(_EVENTS * tpch.scale), events),
        "users": kept("users", users, people),
        "products": kept("products", products, goods),
    }


def _write(rows: pl.LazyFrame, folder: Path) -> None:
    whole = rows.collect()
    for number, part in enumerate(whole.iter_slices(max(whole.height // _FILES, 100_000))):
        part.write_parquet(folder / f"{number}.parquet", compression="snappy", use_pyarrow=True)


def _checks(tpch: Tpch) -> Suite:
    tables = _tables(tpch)
    columns = [
        (name, column) for name, path in tables.items() for column in pl.scan_parquet(path).collect_schema()
    ]
    checks = [
        *(Check(table, "not_null", (column,)) for table, column in columns),
        Check("events", "unique", ("event_id",)),
        Check("events", "unique", ("user_id", "happened_at")),
        Check("users", "unique", ("user_id",)),
        Check("users", "unique", ("email",)),
        Check("products", "unique", ("sku",)),
        Check("events", "reference", ("user_id",), ("users", ("user_id",))),
        Check("events", "reference", ("sku",), ("products", ("sku",))),
        Check("events", "values", ("kind",), _KINDS),
        Check("users", "values", ("country",), _COUNTRIES),
        Check("events", "range", ("amount",), (0, 500)),
        Check("events", "range", ("quantity",), (1, 9)),
        Check("products", "range", ("price",), (0, 100)),
        Check("events", "pattern", ("event_id",), _UUID),
        Check("users", "pattern", ("email",), "[a-z0-9]+@[a-z0-9.]+"),
        Check("events", "rule", ("url",), "url LIKE 'https://%'"),
        Check("events", "rule", ("happened_at",), "happened_at >= DATE '2023-01-01'"),
        Check("events", "rule", ("amount",), "kind <> 'order' OR amount * quantity < 4400"),
    ]
    return Suite(tables, checks=checks)


def _build(tpch: Tpch) -> Suite:
    clean = """
        SELECT event_id, e.user_id, happened_at, lower(kind) AS kind, amount * quantity AS spent, quantity,
               coalesce(country, 'none') AS country, category
        FROM (SELECT *, row_number() OVER (PARTITION BY event_id ORDER BY happened_at) AS n
              FROM {events}) AS e
        LEFT JOIN {users} AS u ON e.user_id = u.user_id LEFT JOIN {products} AS p ON e.sku = p.sku
        WHERE n = 1 AND amount >= 0"""
    history = """
        SELECT user_id, happened_at,
               lag(happened_at) OVER (PARTITION BY user_id ORDER BY happened_at) AS previous,
               sum(quantity) OVER (PARTITION BY user_id ORDER BY happened_at) AS so_far
        FROM {clean} WHERE kind = 'order'"""
    monthly = """
        SELECT date_trunc('month', happened_at) AS month_start, country, category, avg(spent) AS spent,
               count(DISTINCT user_id) AS people
        FROM {clean} GROUP BY 1, 2, 3"""
    return Suite(
        _tables(tpch),
        [
            Model("clean", clean, "quantity"),
            Model("history", history, "so_far"),
            Model("monthly", monthly, "people"),
        ],
        [
            Check("clean", "unique", ("event_id",)),
            Check("clean", "rule", ("spent",), "spent >= 0"),
            Check("history", "not_null", ("user_id",)),
            Check("monthly", "unique", ("month_start", "country", "category")),
        ],
    )


def _sides(tpch: Tpch) -> tuple[Path, Path]:
    """One row in a hundred is changed, and one in a thousand is missing."""
    rows = pl.scan_parquet(_tables(tpch)["events"]).unique("event_id", keep="first", maintain_order=True)
    changed = rows.with_row_index("n").with_columns(amount=_spoiled(pl.col("amount"), 100, 1e6))
    changed = changed.filter(_drawn(21, 1000) > 0).sort(_N.hash(22)).drop("n")
    return (
        tpch.kept("clickstream/expected", lambda folder: _write(rows, folder)),
        tpch.kept("clickstream/actual", lambda folder: _write(changed, folder)),
    )


CLICKSTREAM = {
    "click-checks": Workload("34 checks on clickstream data", lambda f, t: beside_soda(f, t, _checks(t))),
    "click-compare": Workload(
        "A Test of it, with 1% changed", lambda f, t: diffly.contenders(f, t, *_sides(t), "event_id")
    ),
    "click-build": Workload("3 tables from it, behind gates", lambda f, t: building(f, t, _build(t))),
    "click-spark": Workload("Its 34 checks on Spark", lambda f, t: on_spark(f, _checks(t))),
}
