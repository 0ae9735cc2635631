"""Writes docs/polars-sql.md from the allow-list."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lakehouse_dq.sql import screening, statements
from lakehouse_dq.sql.naming import GENERATORS
from lakehouse_dq.sql.polars.registry import AGGREGATES, FUNCTIONS
from lakehouse_dq.sql.polars.windows import ARGUMENT_COUNTS

PAGE = Path(__file__).parents[1] / "docs" / "polars-sql.md"
QUERY_PARTS = {
    "Select list": ("*", "t.*", "struct.*", "* EXCEPT", "DISTINCT", "lateral column aliases"),
    "Sources": ("WITH", "subqueries", "VALUES", "range()", "LATERAL", "LATERAL VIEW", "PIVOT", "UNPIVOT"),
    "Joins": ("INNER", "LEFT", "RIGHT", "FULL", "CROSS", "SEMI", "ANTI", "NATURAL", "USING", "any ON"),
    "Subqueries": ("scalar", "IN", "NOT IN", "EXISTS", "NOT EXISTS", "correlated"),
    "Grouping": ("GROUP BY", "GROUP BY ALL", "ROLLUP", "CUBE", "GROUPING SETS", "HAVING"),
    "In an aggregate": ("DISTINCT", "FILTER", "IGNORE NULLS", "WITHIN GROUP"),
    "Windows": ("any aggregate OVER", "ROWS", "RANGE", "WINDOW", "QUALIFY"),
    "Window functions": tuple(sorted(ARGUMENT_COUNTS)),
    "Generators": tuple(sorted(GENERATORS - {"json_tuple"})),
    "Set operations": ("UNION", "INTERSECT", "EXCEPT", "each with ALL"),
    "Order": ("ORDER BY", "ORDER BY ALL", "NULLS FIRST", "NULLS LAST", "LIMIT", "OFFSET"),
}
FAMILIES = {
    "Conditions": ("conditional", "predicates"),
    "Numbers": ("arithmetic", "numbers", "bits"),
    "Text": ("strings", "formatting", "urls"),
    "Patterns": ("matching",),
    "Dates and times": ("calendar", "moments"),
    "Arrays": ("arrays",),
    "Structs and maps": ("records",),
    "Lambdas and zips": ("lambdas",),
    "JSON": ("documents",),
    "Casts and encodings": ("conversions",),
    "Hashes": ("hashes",),
    "Random": ("chance",),
}
TEMPLATE = """\
<!-- Written by `python scripts/write_polars_sql.py`. Edit that file. -->
# SQL on Polars

Your SQL is Spark SQL in ANSI mode. Polars gives Spark's values and types, raises where Spark raises, or
declines the query and names what it declined. Under `engine: auto` a declined query runs on Spark, and
`ldq check` says why. See [Engines](engines.md).

```console
$ ldq query "SELECT 1.00 / 3 AS third, round(2.5) AS up, date_format(DATE '2024-02-29', 'EEE d MMM') AS day"
$ ldq query "SELECT 2147483647 + 1" --engine polars  # exit 2
```

Overflow, division by zero and a cast that fails are errors, but only on rows that reach them: `CASE`,
`coalesce`, `AND`, `OR` and `WHERE` protect what follows. The `try_` functions give NULL instead. Timestamps
follow the project's `timezone`, never the host's.

## Queries

| Part | Runs on Polars |
|---|---|
{queries}

## Expressions

| Part | Runs on Polars |
|---|---|
| Types | `BOOLEAN`, integers, `FLOAT`, `DOUBLE`, `DECIMAL`, `STRING`, `BINARY`, `DATE`, `TIMESTAMP`, \
`TIMESTAMP_NTZ`, `ARRAY`, `MAP`, `STRUCT`, day-time intervals |
| Operators | arithmetic, comparisons, `<=>`, `\\|\\|`, bits, `IN`, `BETWEEN`, `IS`, \
`LIKE`, `ILIKE`, `RLIKE` |
| Syntax | `CAST`, `TRY_CAST`, `::`, `CASE`, `EXTRACT`, `INTERVAL`, `a[i]`, `a.field`, lambdas |
{functions}

## What is declined

Anything that is not listed above, and these forms of what is:

- `WITH RECURSIVE`, `TABLESAMPLE`, `SORT BY`, `CLUSTER BY` and `DISTRIBUTE BY`.
- An outer column inside a subquery's set operation, derived table, outer join or aggregate.
- A `RANGE` frame with an offset over doubles.
- `approx_count_distinct`, and `percentile_approx` of a group of over half its accuracy: Spark estimates.
- `TIME`, `VARIANT`, collations, and most text functions of `BINARY`.
- A year-month interval or `make_interval`, unless it is added to a date or timestamp or is a `sequence` step.
- A datetime pattern, unit, JSON path, format or rounding scale that is not a constant.
- Datetime patterns with zone names or eras; for reading, also days of the year, and an optional part that is
  neither a fraction nor at the end.
- In a regular expression: Unicode scripts and blocks, flags other than `i`, `s` and `m`, a look-behind of
  varying length, and repeating a group that can be empty.
- Ordering arrays, maps whose keys are floating-point or nested, and `array_sort` with a comparator.
- A lambda that reads a parameter of the lambda around it.
- Options of `from_json` and `to_json`, wildcards in a JSON path, and `rand` with a seed.

A few values are declined when they are met, so `ldq check` cannot foresee them:

| Value | Why |
|---|---|
| a `DOUBLE` from 2^53 or a `FLOAT` from 2^24, as text or a decimal, unless its shortest digits are exact | \
its digits depend on the Java version |
| `\\b` on text that is not ASCII | so does what a word is |
| a date more than 260,000 years away | Polars cannot take it apart |
| a time with no date, or a zone such as `ART`, cast to a timestamp | Java has rules of its own |
| JSON with single quotes or `NaN`; for `from_json`, malformed JSON or a nested value of another type | \
Spark keeps a part of it |

## Differences that remain

Spark leaves these open, so two runs on Spark may differ too:

- The order of rows without `ORDER BY`, and of rows that tie in it or in a window's order.
- The order within `collect_list`, `collect_set` and `listagg`.
- The row that `first`, `last` and `any_value` pick, or `max_by`, `min_by` and `mode` on a tie.
- The last digits of `sum`, `avg`, `stddev`, `corr` and the like over doubles.
- Whether a row that a later step leaves out can raise an error first.

These come from Polars and the platform:

- The last digit of `exp`, `power`, logarithms and trigonometric functions.
- A rule that is newer than your Java's time-zone or Unicode tables.
- Polars evaluates every item of an `IN` list and every array in `concat`, so it can raise an error in one
  that Spark skips after a match or a NULL.
- Some mistakes that Spark reports at the first row that they matter to are errors on Polars even with no such
  row: a regular expression that is malformed or lacks the group asked for, a stray `LIKE` escape, a
  week-based letter in a datetime pattern.

## Speed

Most functions run inside Polars. These run Python for each row, so on many millions of rows Spark may be
faster: digests, `xxhash64`, `hash` of anything but whole numbers, booleans, dates, timestamps and short text,
`from_json`, the URL functions, `levenshtein`, `soundex`, `mask`, `repeat`, `conv`,
`format_number`, patterns read from a column, and regular expressions that look around or refer back.

## Limits

On either engine, SQL may be {characters:,} characters long, with brackets and `CASE` nested {nesting} deep
and {depth:,} operators in a chain such as `a + b + c`. Chains of `AND`, `OR` and `UNION` have no limit.
"""


def _row(heading: str, names: Iterable[str]) -> str:
    return f"| {heading} | {', '.join(names)} |"


def _code(name: str) -> str:
    return f"`{name}`"


def _part(words: str) -> str:
    return _code(words) if "*" in words or "_" in words else words


def page() -> str:
    heading_of = {module: heading for heading, modules in FAMILIES.items() for module in modules}
    families = defaultdict(list)
    for name, entry in sorted(FUNCTIONS.items()):
        module = getattr(entry.compile, "func", entry.compile).__module__
        families[heading_of.get(module.rpartition(".")[2], "Aggregates")].append(name)
    families["Aggregates"] += AGGREGATES
    rows = [_row(heading, map(_code, sorted(families[heading]))) for heading in (*FAMILIES, "Aggregates")]
    return TEMPLATE.format(
        queries="\n".join(_row(heading, map(_part, parts)) for heading, parts in QUERY_PARTS.items()),
        functions="\n".join(rows),
        characters=statements.MAX_CHARACTERS,
        nesting=screening.MAX_NESTING,
        depth=screening.MAX_DEPTH,
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
