"""A rule that a key is unique, as a rule on each key's count."""

from dataclasses import replace

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.rules import Rule
from lakehouse_dq.sql import build


def over_keys(rule: Rule, reader: Reader) -> Rule:
    if not rule.unique:
        return rule
    copies = "occurrences"
    while copies in map(str.lower, rule.unique):
        copies += "_"
    counted = build.select(
        [*map(build.column, rule.unique), build.named(build.count_rows(), copies)],
        rule.rows,
        where=rule.where and rule.where.copy(),
        group_by=list(map(build.column, rule.unique)),
    )
    is_single = build.binary(exp.EQ, build.column(copies), build.literal(1))
    return replace(rule, rows=reader.define(counted), holds=is_single, where=None, unique=())
