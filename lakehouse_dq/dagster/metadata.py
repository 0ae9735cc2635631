"""What the Dagster UI shows of declarations and results."""

import re
from collections.abc import Mapping
from typing import Any

import dagster as dg

from lakehouse_dq.model.declarations import Declaration, Relation, SqlBody, Validation
from lakehouse_dq.model.diagnostic_grid import diagnostic_grid
from lakehouse_dq.model.results import Result
from lakehouse_dq.model.text import cell_text
from lakehouse_dq.sql.types import type_name


def declaration_metadata(declared: Declaration) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "name": declared.name,
        "logical_id": declared.logical_id,
        "kind": declared.kind.value,
        "file": str(declared.place),
    }
    if declared.body:
        is_sql = isinstance(declared.body, SqlBody)
        text = declared.body.text if isinstance(declared.body, SqlBody) else declared.body.file.text
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 3)
        metadata["sql" if is_sql else "code"] = dg.MetadataValue.md(
            f"{fence}{declared.language}\n{text}\n{fence}"
        )
    if isinstance(declared, Validation):
        metadata["on_violation"] = declared.on_violation.value
    if isinstance(declared, Relation):
        metadata["dagster/table_name"] = declared.name
        if declared.schema:
            columns = {name: type_name(dtype) for name, dtype in declared.schema.items()}
            metadata["dagster/column_schema"] = _table_schema(columns, declared)
    return metadata


def load_metadata(result: Result, relation: Relation) -> dict[str, Any]:
    metadata = _result_metadata(result)
    if result.output and result.output.number is not None:
        metadata["delta_version"] = result.output.number
    if "columns" in result.details:
        metadata["dagster/row_count"] = result.details["row_count"]
        metadata["dagster/column_schema"] = _table_schema(result.details["columns"], relation)
    return metadata


def check_metadata(result: Result) -> dict[str, Any]:
    metadata = _result_metadata(result) | {"name": result.node.name, "status": result.status.value}
    if result.details:
        metadata["details"] = dg.MetadataValue.json(dict(result.details))
    if result.diagnostics:
        grid = diagnostic_grid(result)
        headings = [heading or "difference" for heading in grid.headings]
        # As text, since a browser would round a long number.
        records = [dg.TableRecord(dict(zip(headings, map(cell_text, row), strict=True))) for row in grid.rows]
        schema = dg.TableSchema([dg.TableColumn(heading) for heading in headings])
        metadata["diagnostics"] = dg.MetadataValue.table(records, schema)
    return metadata


def _result_metadata(result: Result) -> dict[str, Any]:
    metadata: dict[str, Any] = {**result.counts, "engine": result.engine, "seconds": result.seconds}
    if result.inputs:
        metadata["versions_read"] = dg.MetadataValue.json({read.name: read.number for read in result.inputs})
    return metadata


def _table_schema(columns: Mapping[str, str], relation: Relation) -> dg.TableSchema:
    notes = {name.lower(): note for name, note in relation.column_notes.items()}
    return dg.TableSchema(
        [dg.TableColumn(name, kind, notes.get(name.lower())) for name, kind in columns.items()]
    )
