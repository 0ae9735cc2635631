"""Assumptions that look for repeated or missing keys give the same result with their shortcut and without."""

import random

import polars as pl
import pytest

from lakehouse_dq.validation import shortcuts
from tests.support.checks import action, write_checks

CHILD, PARENT = "src.child AS c", "src.parent AS p"
RECOGNISED = [
    "SELECT a FROM src.child GROUP BY a HAVING count(*) > 1",
    "SELECT id, count(*) AS n FROM src.child GROUP BY 1 HAVING count(1) >= 2",
    f"SELECT c.A, s, sum(id) AS total FROM {CHILD} WHERE b > 0 GROUP BY c.a, S HAVING count(b) > 2 AND a > 1",
    "SELECT a, b, max(s) FROM src.child GROUP BY a, b HAVING count(DISTINCT s) > 1 ORDER BY 1, 2 LIMIT 3",
    "SELECT x FROM src.child WHERE x <> 0 GROUP BY x HAVING count(*) > 1",
    f"SELECT * FROM {CHILD} WHERE NOT EXISTS (SELECT 1 FROM {PARENT} WHERE p.a = c.a)",
    f"SELECT id FROM {CHILD} WHERE b > 1 AND NOT EXISTS (SELECT * FROM {PARENT} WHERE c.a = a AND s = c.s)",
    f"SELECT id FROM src.child WHERE NOT EXISTS (SELECT 1 FROM {PARENT} WHERE a = child.a AND b = child.b)",
    "SELECT id FROM src.child WHERE a NOT IN (SELECT a FROM src.parent)",
    "SELECT id FROM src.child WHERE b NOT IN (SELECT DISTINCT known FROM src.parent)",
    f"SELECT c.* FROM {CHILD} LEFT JOIN {PARENT} ON c.s = p.s WHERE p.s IS NULL",
    f"SELECT c.a, count(*) AS n FROM {CHILD} LEFT ANTI JOIN {PARENT} ON p.a = c.a GROUP BY c.a",
    f"SELECT count(*) AS n FROM {CHILD} WHERE NOT EXISTS (SELECT 1 FROM src.child AS o WHERE o.id = c.id)",
    f"SELECT 1 AS one FROM {CHILD} ANTI JOIN src.child AS o ON o.id = c.id HAVING count(*) = 0",
]
LOOKALIKES = [
    "SELECT a FROM src.child GROUP BY a HAVING count(*) > 0",
    "SELECT id FROM src.child GROUP BY id HAVING count(*) >= 1",
    "SELECT id FROM src.child GROUP BY id HAVING count(*) > 1 OR id = 3",
    "SELECT id FROM src.child GROUP BY id HAVING max(b) > 1",
    "SELECT id FROM src.child GROUP BY id WITH ROLLUP HAVING count(*) > 1",
    "SELECT id % 2 AS odd FROM src.child GROUP BY 1 HAVING count(*) > 1",
    "SELECT id FROM src.child LATERAL VIEW explode(array(1, 2)) v AS n GROUP BY id HAVING count(*) > 1",
    f"SELECT id FROM {CHILD} JOIN {PARENT} ON c.a = p.a GROUP BY id HAVING count(*) > 1",
    "SELECT id FROM src.child AS t(a, id, b, s, x) GROUP BY id HAVING count(*) > 1",
    f"SELECT id FROM {CHILD} WHERE NOT EXISTS (SELECT 1 FROM {PARENT} WHERE p.a = c.a AND p.b > 1)",
    f"SELECT id FROM {CHILD} WHERE NOT EXISTS (SELECT 1 FROM {PARENT} WHERE a = b)",
    f"SELECT id FROM {CHILD} WHERE NOT EXISTS (SELECT 1 FROM {PARENT} WHERE p.a = c.a) OR b = 1",
    f"SELECT id FROM {CHILD} WHERE NOT EXISTS (SELECT a FROM {PARENT} WHERE a = c.a GROUP BY a HAVING a > 2)",
    "SELECT id FROM src.child WHERE b NOT IN (SELECT known FROM src.parent WHERE known > 1)",
    f"SELECT id FROM {CHILD} LEFT JOIN {PARENT} ON c.a = p.a WHERE p.s IS NULL",
    f"SELECT id FROM {CHILD} LEFT JOIN {PARENT} ON c.a = p.a WHERE p.a IS NOT NULL",
    f"SELECT id FROM {CHILD} FULL JOIN {PARENT} ON c.a = p.a WHERE p.a IS NULL",
    f"SELECT id FROM {CHILD} LEFT JOIN {PARENT} ON c.a = p.a AND c.b > 1 WHERE p.a IS NULL",
    f"WITH parent AS (SELECT 1 AS a) SELECT id FROM {CHILD} WHERE a NOT IN (SELECT a FROM parent)",
]


def write_tables(project, seed):
    draw = random.Random(seed)

    def some(pool, count):
        return draw.choices([*pool, *[None] * (seed % 2)], k=count)

    def keys(count):
        return {"a": some(range(6), count), "b": some(range(3), count), "s": some("xyzé", count)}

    floats = some([0.5, 1.5, float("nan"), -0.0, 0.0], 30)
    project.source("src.child", pl.DataFrame({"id": range(30), **keys(30), "x": floats}))
    project.source("src.parent", pl.DataFrame({**keys(7), "known": draw.choices(range(3), k=7)}))


def outcomes(project):
    results = project.lakehouse.test().results
    assert [r.error_message for r in results if r.error_message] == []
    return {r.node.name: (r.counts, r.diagnostics) for r in results}


def test_the_shortcut_changes_no_count_or_sample(project, engine, monkeypatch):
    queries = RECOGNISED[:5] if engine == "spark" else RECOGNISED + LOOKALIKES
    for n, query in enumerate(queries):
        project.sql("Assumption", f"Q{n}", query, "Table: src.child")
    write_checks(project, {"custom": action("custom_sql", None, sql=queries[0], filter="a > 1")})
    taken, of_query = set(), shortcuts.Shortcuts._of_query

    def noting(self, rule):
        if found := of_query(self, rule):
            taken.add(rule.name)
        return found

    monkeypatch.setattr(shortcuts.Shortcuts, "_of_query", noting)
    for seed in [1] if engine == "spark" else range(4):
        write_tables(project, seed)
        monkeypatch.setattr(shortcuts, "FEWEST_ROWS_FOR_A_LOOKUP", 0)
        quick = outcomes(project)
        monkeypatch.setattr(shortcuts, "FEWEST_ROWS_FOR_A_LOOKUP", 100)
        assert quick == outcomes(project)
    assert taken == {"custom", *(f"Q{n}" for n, query in enumerate(queries) if query in RECOGNISED)}


@pytest.mark.parametrize("spread", [1, 2**32, -(2**61)])
def test_keys_of_two_numbers_are_told_apart(project, engine, spread):
    """These pairs agree once their parts are mixed into one number, or grouped with their neighbours."""
    pairs = [(0, 0), (1, 2**32), (spread, 0), (spread, 7), (8, 0), (0, 8), (1, 0), (-1, -1), (None, 0)]
    rows = pl.DataFrame([*dict.fromkeys(pairs), (8, 0)], ["a", "b"], orient="row")
    project.source("src.t", rows)
    project.source("src.known", rows.head(1))
    reference = {"reference": "src.known", "source_columns": ["a", "b"], "reference_columns": ["a", "b"]}
    write_checks(
        project,
        {
            "single": action("uniqueness", columns=["a", "b"]),
            "found": action("referential_integrity", **reference),
        },
    )

    found = {r.node.name: (r.counts["violation_count"], r.examined) for r in project.lakehouse.test().results}

    assert found == {"single": (1, rows.height - 1), "found": (rows.height - 1, rows.height)}
