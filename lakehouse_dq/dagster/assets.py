"""The whole project as one multi-asset that runs any subset in one process."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import dagster as dg

from lakehouse_dq.dagster.event_log import event_log_kept_open
from lakehouse_dq.dagster.events import Translator
from lakehouse_dq.dagster.names import safe_name
from lakehouse_dq.dagster.resources import spark_supply
from lakehouse_dq.dagster.specs import Specs
from lakehouse_dq.dagster.stores import STORAGE, store_of
from lakehouse_dq.engines.choice import Engines
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.errors import LdqError
from lakehouse_dq.model.results import Command, Result, RunReport, Status
from lakehouse_dq.model.tally import tally
from lakehouse_dq.project.loading import Project, load_project
from lakehouse_dq.run.plan import make_plan
from lakehouse_dq.run.publishing import owed_to_required_sinks
from lakehouse_dq.run.runs import Runner
from lakehouse_dq.run.selection import Selection
from lakehouse_dq.run.workspace import LoadOptions

COMMAND_TAG = "lakehouse_dq/command"


class RunConfig(dg.Config):
    force: bool = False
    full_refresh: bool = False


def project_assets(project: Project, specs: Specs, engine: EngineName | None) -> dg.AssetsDefinition:
    root, environment = project.setup.root, project.setup.environment

    def run_project(config: RunConfig) -> Iterator[Any]:
        context = dg.OpExecutionContext.get()
        try:
            # Read again: the files are what runs, and a code location can be older than they are.
            current = load_project(root, environment)
            with current.setup.tokens.redacting_errors(), event_log_kept_open(context):
                yield from _run(context, current, specs, engine, LoadOptions(**config.model_dump()))
        except LdqError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    shared: dict[str, Any] = {
        "name": f"ldq_{safe_name(project.setup.config.name)}",
        "can_subset": True,
        "required_resource_keys": {"polars", "spark", STORAGE},
    }
    assets, checks = list(specs.assets.values()), list(specs.checks.values())
    if not assets:
        return dg.multi_asset_check(specs=checks, **shared)(run_project)
    return dg.multi_asset(specs=assets, check_specs=checks, allow_arbitrary_check_specs=True, **shared)(
        run_project
    )


def _run(
    context: dg.OpExecutionContext,
    project: Project,
    specs: Specs,
    engine: EngineName | None,
    options: LoadOptions,
) -> Iterator[Any]:
    asset_keys, check_keys = context.selected_asset_keys, context.selected_asset_check_keys
    assets = {logical_id for logical_id, spec in specs.assets.items() if spec.key in asset_keys}
    selected = frozenset(
        assets | {logical_id for logical_id, spec in specs.checks.items() if spec.key in check_keys}
    )
    if gone := selected - {declared.logical_id for declared in project.graph.declarations}:
        raise LdqError(f"{', '.join(sorted(gone))} is no longer declared. Reload the code location.")
    command = Command(context.run.tags.get(COMMAND_TAG, Command.RUN if assets else Command.TEST))
    plan = make_plan(project.graph, command, Selection(exactly=selected))
    polars = context.resources.polars
    runner = Runner(
        project=project,
        plan=plan,
        store=store_of(context, project.setup),
        engines=Engines(
            project.setup, engine, polars.engine(project.setup), spark_supply(context.resources.spark)
        ),
        options=options,
        workflow_id=_workflow_id(context),
        workers=polars.max_concurrency,
    )
    translator = Translator(plan, specs, selected, runner.store)
    yield from translator.of_ready_views()
    with closing(runner.events()) as events:
        for result in (event for event in events if isinstance(event, Result)):
            if result.status is not Status.PASSED:
                context.log.warning(_line(result))
            yield from translator.of_result(result)
    assert runner.report
    context.log.info(tally(runner.report.results))
    for sink, reason in runner.report.undelivered.items():
        context.log.warning(f"{sink} is still owed results: {reason}")
    _fail_unless_passed(runner.report)
    if owed := owed_to_required_sinks(runner.report, project.setup):
        raise dg.Failure("\n".join(owed), allow_retries=False)


def _workflow_id(context: dg.OpExecutionContext) -> str:
    """The Dagster run's id. With a user's asset between our tables, Dagster runs us in several steps."""
    step = context.op.name.removeprefix(context.op_def.name).replace("_", "-step")
    return context.run.run_id + step + (f"-retry{context.retry_number}" if context.retry_number else "")


def _fail_unless_passed(report: RunReport) -> None:
    if report.status is not Status.PASSED:
        causes = [
            _line(result) for result in report.results if result.blocks or result.status is Status.INVALID
        ]
        raise dg.Failure("\n".join(causes), metadata=dict(report.totals), allow_retries=False)


def _line(result: Result) -> str:
    return f"{result.node.logical_id} {result.status}: {result.summary}"
