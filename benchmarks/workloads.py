"""The workloads that have a peer and a target. The first contender of each is lakehouse-dq."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import suites
from benchmarks.peers import programs
from benchmarks.suite import Suite
from benchmarks.timing import Contender, race
from benchmarks.tools import dagster, dbt, diffly, ldq, soda, spark, sqlmesh
from benchmarks.tpch import Tpch

_SECONDS_TO_SAVE_CLASSES = 30


@dataclass(frozen=True)
class Workload:
    title: str
    contenders: Callable[[Path, Tpch], Sequence[Contender]]
    target: float | None = None
    """How many times as fast as the best peer lakehouse-dq means to be."""


def beside_soda(folder: Path, tpch: Tpch, suite: Suite) -> list[Contender]:
    return [
        ldq.contender(folder / "ldq", suite),
        soda.contender(folder / "soda", suite, programs("soda", tpch.home)),
    ]


def _compare(folder: Path, tpch: Tpch) -> list[Contender]:
    sides = tpch.clean("lineitem"), tpch.shuffled_lineitem()
    return diffly.contenders(folder, tpch, *sides, "l_orderkey", "l_linenumber")


def building(folder: Path, tpch: Tpch, suite: Suite) -> list[Contender]:
    return [
        ldq.contender(folder / "ldq", suite),
        sqlmesh.contender(folder / "sqlmesh", suite, programs("sqlmesh", tpch.home)),
        dbt.contender(folder / "dbt", suite, programs("dbt", tpch.home)),
    ]


def _in_dagster(folder: Path, tpch: Tpch) -> list[Contender]:
    suite = suites.tiny_tables(100, 10)
    return [
        dagster.over_ldq(folder / "ldq", suite),
        dagster.over_dbt(folder / "dbt", suite, programs("dagster-dbt", tpch.home)),
    ]


def on_spark(folder: Path, suite: Suite) -> list[Contender]:
    from lakehouse_dq.engines.spark.delta_jars import cache_folder

    ours = ldq.contender(folder / "ldq", suite, "--engine=spark")
    if not any(archive.stat().st_size for archive in cache_folder().glob("*.jsa")):
        # A machine's second Spark start saves its classes, and goes on with that after the command.
        race([ours], 1)
        time.sleep(_SECONDS_TO_SAVE_CLASSES)
    return [ours, spark.contender(folder / "spark", suite)]


WORKLOADS = {
    "checks": Workload("100 checks on 8 tables", lambda f, t: beside_soda(f, t, suites.hundred_checks(t)), 2),
    "compare": Workload("A Test of lineitem against a shuffled copy", _compare, 2),
    "build": Workload("3 tables behind gates", lambda f, t: building(f, t, suites.three_tables(t)), 2),
    "tiny": Workload("2 tiny tables, 2 checks", lambda f, t: building(f, t, suites.tiny_tables(2, 1)), 3),
    "many": Workload(
        "100 tiny tables, 1,000 checks", lambda f, t: building(f, t, suites.tiny_tables(100, 10)), 4
    ),
    "dagster": Workload("The same through `dagster job execute`", _in_dagster, 1.5),
    "spark": Workload("The 100 checks on Spark", lambda f, t: on_spark(f, suites.hundred_checks(t)), 2),
}
