"""Workloads with no target: other shapes of data, and the commands around a run."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from uuid import uuid4

import polars as pl

from benchmarks import suites
from benchmarks.files import SCRIPTS, write_project
from benchmarks.peers import programs
from benchmarks.suite import Check, Suite
from benchmarks.timing import Contender, output_of
from benchmarks.tools import dbt, diffly, ldq
from benchmarks.tpch import Tpch
from benchmarks.workloads import Workload, beside_soda
from lakehouse_dq import Lakehouse
from lakehouse_dq.catalogue.catalogue import Catalogue
from lakehouse_dq.storage.locations import locate

_WIDE = [f"c{n}" for n in range(500)]
_PYTHON_TABLE = '''"""
Table ID: b.basket
Primary key: l_orderkey
"""
import polars as pl
from lakehouse_dq import Table

class Basket(Table):
    def read(self):
        return self.table("b.lineitem").group_by("l_orderkey").agg(pl.col("l_quantity").sum())
'''


def _assumptions(folder: Path, tpch: Tpch) -> list[Contender]:
    suite = suites.hundred_checks(tpch)
    files = ldq.settings(suite.sources)
    for check in suite.checks:
        query = check.violations(f"b.{check.table}", f"b.{check.parent}")
        files[f"sql/assumptions/{check.name}.sql"] = f"/* Assumption ID: {check.name} */\n{query}"
    ours = ldq.contender(folder / "ldq", suite)
    write_project(ours.folder, files)
    return [ours, dbt.contender(folder / "dbt", suite, programs("dbt", tpch.home))]


def _python_table(folder: Path, tpch: Tpch) -> list[Contender]:
    lineitem = tpch.clean("lineitem")
    write_project(folder, ldq.settings({"lineitem": lineitem}) | {"sql/tables/basket.py": _PYTHON_TABLE})
    by_hand = [sys.executable, SCRIPTS / "polars_basket.py", lineitem]
    return [
        Contender(
            "ldq", folder, [ldq.LDQ, "run"], _total(folder / ".lakehouse/tables/b/basket"), [".lakehouse"]
        ),
        Contender("Polars with no checks", folder, by_hand, _total(folder / "basket"), ["basket"]),
    ]


def _upsert(folder: Path, tpch: Tpch) -> list[Contender]:
    def table(condition: str, change: str) -> str:
        columns = (
            name if name != "l_quantity" else change for name in tpch.scan("lineitem").collect_schema()
        )
        header = "Table ID: b.line\nPrimary key: l_orderkey, l_linenumber\nIncremental: true"
        return f"/*\n{header}\n*/\nSELECT {', '.join(columns)} FROM b.lineitem WHERE {condition}"

    lineitem, lake, first = tpch.clean("lineitem"), folder / ".lakehouse", folder / "first"
    write_project(
        folder, ldq.settings({"lineitem": lineitem}) | {"sql/tables/t.sql": table("true", "l_quantity")}
    )
    output_of(ldq.LDQ, "run", folder=folder)
    lake.rename(first)
    change = "CAST(l_quantity + 1 AS DECIMAL(15, 2)) AS l_quantity"
    (folder / "sql/tables/t.sql").write_text(table("l_orderkey BETWEEN 10000 AND 11000", change))
    line = lake / "tables/b/line"
    ours = Contender("ldq", folder, [ldq.LDQ, "run"], _total(line), [".lakehouse"])
    ours = replace(ours, before=partial(shutil.copytree, first, lake))
    merge = [sys.executable, SCRIPTS / "deltalake_merge.py", lineitem, line]
    return [ours, replace(ours, name="deltalake's merge", command=merge)]


def _total(table: Path) -> Callable[[str], object]:
    return lambda _: pl.scan_delta(table).select(pl.len(), pl.col("l_quantity").sum()).collect().row(0)


def _every_row_differs(folder: Path, tpch: Tpch) -> list[Contender]:
    changed = tpch.derived("all-changed", tpch.scan("lineitem").with_columns(pl.col("l_shipmode") + "!"))
    return diffly.contenders(folder, tpch, tpch.clean("lineitem"), changed, "l_orderkey", "l_linenumber")


def _no_key(folder: Path, tpch: Tpch) -> list[Contender]:
    return [ldq.comparison(folder, tpch.clean("lineitem"), tpch.shuffled_lineitem(), ())]


def _text_keys(folder: Path, tpch: Tpch) -> list[Contender]:
    def keyed(table: str, column: str) -> Path:
        rows = pl.scan_parquet(tpch.defective(table))
        scrambled = pl.format("order-{}", pl.col(column).hash(1))
        return tpch.derived(f"text-keys/{table}", rows.with_columns(scrambled.alias(column)))

    sources = {"orders": keyed("orders", "o_orderkey"), "lineitem": keyed("lineitem", "l_orderkey")}
    checks = [
        Check("orders", "unique", ("o_orderkey",)),
        Check("lineitem", "unique", ("l_orderkey", "l_linenumber")),
        Check("lineitem", "reference", ("l_orderkey",), ("orders", ("o_orderkey",))),
    ]
    return beside_soda(folder, tpch, Suite(sources, checks=checks))


def _wide_table(tpch: Tpch) -> dict[str, Path]:
    values = (
        pl.col("p_partkey").hash(seed).mod(100_000).cast(pl.Int32).alias(n) for seed, n in enumerate(_WIDE)
    )
    return {"wide": tpch.derived("wide", tpch.scan("part").select(values))}


def _wide(folder: Path, tpch: Tpch) -> list[Contender]:
    checks = [Check("wide", "not_null", (name,)) for name in _WIDE]
    checks += [Check("wide", "range", (name,), (0 if n % 50 else 1, 100_000)) for n, name in enumerate(_WIDE)]
    return beside_soda(folder, tpch, Suite(_wide_table(tpch), checks=checks))


def _wide_and_failing(folder: Path, tpch: Tpch) -> list[Contender]:
    checks = [Check("wide", "range", (name,), (0, 50_000)) for name in _WIDE[:100]]
    return beside_soda(folder, tpch, Suite(_wide_table(tpch), checks=checks))


def _orders_checks(tpch: Tpch) -> list[Check]:
    return [check for check in suites.hundred_checks(tpch).checks_on("orders") if check.kind != "reference"]


def _small_files(folder: Path, tpch: Tpch) -> list[Contender]:
    def write(target: Path) -> None:
        rows = pl.read_parquet(tpch.defective("orders"))
        for number, part in enumerate(rows.iter_slices(rows.height // 5000 + 1)):
            part.write_parquet(target / f"{number}.parquet")

    return beside_soda(
        folder, tpch, Suite({"orders": tpch.kept("small", write)}, checks=_orders_checks(tpch))
    )


def _csv(folder: Path, tpch: Tpch) -> list[Contender]:
    rows = pl.scan_parquet(tpch.defective("orders"))
    file = tpch.kept("csv", lambda target: rows.sink_csv(target / "orders.csv")) / "orders.csv"
    types = {
        "o_orderkey": "bigint",
        "o_totalprice": "decimal(15,2)",
        "o_orderdate": "date",
        "o_shippriority": "int",
    }
    return beside_soda(folder, tpch, Suite({"orders": file}, checks=_orders_checks(tpch), types=types))


def _on_many_tables(*command: str | Path) -> Callable[[Path, Tpch], list[Contender]]:
    def contenders(folder: Path, _: Tpch) -> list[Contender]:
        write_project(folder, ldq.project_files(suites.tiny_tables(100, 10)))
        return [Contender("ldq", folder, command, lambda _: output_of(*command, folder=folder))]

    return contenders


def _after_many_runs(*command: str) -> Callable[[Path, Tpch], list[Contender]]:
    def write(folder: Path) -> None:
        """One real run, stored again and again under earlier times."""
        report = Lakehouse.init(folder).run()
        catalogue = Catalogue(locate(str(folder / ".lakehouse/_catalogue")))
        for earlier in (timedelta(hours=hours) for hours in range(9999, 0, -1)):
            run = replace(report.run, workflow_id=str(uuid4()), started_at=report.run.started_at - earlier)
            moments = {"started_at": run.started_at, "finished_at": run.started_at}
            results = tuple(replace(result, **moments) for result in report.results)  # type: ignore[arg-type]
            catalogue.store(replace(report, run=run, results=results, finished_at=run.started_at))

    def contenders(_: Path, tpch: Tpch) -> list[Contender]:
        folder, whole = tpch.kept("history", write), (ldq.LDQ, *command)
        return [Contender("ldq", folder, whole, lambda _: output_of(*whole, folder=folder))]

    return contenders


_LOAD_LOCATION = "import definitions; definitions.defs.get_repository_def().load_all_definitions()"
EVERYDAY = {
    "assumptions": Workload("The 100 checks as SQL Assumptions", _assumptions),
    "python": Workload("A keyed Python Table over lineitem", _python_table),
    "upsert": Workload("An upsert of 1,000 rows into lineitem", _upsert),
    "all-differ": Workload("A Test of lineitem where every row differs", _every_row_differs),
    "no-key": Workload("The shuffled Test with no key", _no_key),
    "text-keys": Workload("2 keys and a reference on unordered text", _text_keys),
    "wide": Workload("1,000 checks on 500 columns", _wide),
    "failing": Workload("100 checks that half of those rows fail", _wide_and_failing),
    "small-files": Workload("Checks on orders in 5,000 files", _small_files),
    "csv": Workload("Checks on orders as CSV", _csv),
    "check": Workload("`ldq check` of 100 tables and 1,000 checks", _on_many_tables(ldq.LDQ, "check")),
    "location": Workload(
        "Loading their code location", _on_many_tables(sys.executable, "-c", _LOAD_LOCATION)
    ),
    "health": Workload("`ldq health` after 10,000 runs", _after_many_runs("health")),
    "report": Workload("`ldq report` after 10,000 runs", _after_many_runs("report")),
}
