"""health, query and history."""

from typing import Annotated

from typer import Argument, Option

from lakehouse_dq.cli.app import Call, Plain, Report, command
from lakehouse_dq.cli.run_view import show_event, show_summary
from lakehouse_dq.model.cells import json_value
from lakehouse_dq.model.diagnostic_grid import Grid
from lakehouse_dq.model.tally import tally


@command("health")
def health(call: Call) -> Report:
    """Green, amber or red, with reasons. Reads no table's rows."""
    report = call.lakehouse.health()
    for finding in report.findings:
        call.terminal.lines(f"{finding.object_id}: {finding.message}", finding.severity)
    call.terminal.lines(f"Health is {report.status}.")
    return report


@command("query")
def query(
    call: Call,
    sql: Annotated[str, Argument(help="One Spark SQL query.")],
    limit: Annotated[int, Option(min=0, help="The most rows to show; --json prints all.")] = 100,
) -> Report:
    """Query the project's tables, and catalogue.runs, .results, .declarations and .deliveries."""
    frame = call.lakehouse.query(sql)
    shown = frame.head(limit) if call.terminal.stream else frame
    rows = [json_value(row) for row in shown.iter_rows(named=True)]
    if call.terminal.stream:
        call.terminal.table(Grid(frame.columns, [list(row.values()) for row in rows]))
    call.terminal.lines(
        f"{frame.height:,} row(s)" + (f", {len(rows):,} shown." if len(rows) < frame.height else ".")
    )
    return Plain({"columns": frame.columns, "rows": rows})


@command("history")
def history(
    call: Call,
    workflow_id: Annotated[str | None, Argument(help="Show this run in full; its start is enough.")] = None,
    limit: Annotated[int, Option(min=1, help="The most runs to list.")] = 20,
) -> Report:
    """Past runs, newest first."""
    report = call.lakehouse.history(workflow_id, limit=limit)
    for past in report.runs:
        if workflow_id:
            for result in past.results:
                show_event(call.terminal, result)
            show_summary(call.terminal, past)
        else:
            ending = "cancelled; " * past.canceled + tally(past.results)
            when = f"{past.run.started_at:%Y-%m-%d %H:%M:%S} UTC"
            call.terminal.lines(f"{when}  {past.workflow_id}  {past.run.command:<5}{ending}", past.status)
    if not report.runs:
        call.terminal.lines("No runs yet.")
    return report
