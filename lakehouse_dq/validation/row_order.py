"""Samples are taken in the order of their values, so that every run and engine shows the same rows."""

from sqlglot import exp

from lakehouse_dq.sql import build, types


def sort_keys(schema: types.Schema) -> list[exp.Expr]:
    return [build.column(name) for name, dtype in schema.items() if types.is_flat(dtype)]
