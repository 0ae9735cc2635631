"""What a Dagster run does and emits, for the whole project and for parts of it."""

import dagster as dg
import pytest

from lakehouse_dq.dagster import PolarsResource


@pytest.fixture
def shop(project):
    """src.orders -> Shop.Order -> Shop.Open (a View) -> Shop.Total, and the unrelated Other.One."""
    project.source("src.orders", {"id": [1, 2], "amount": [5, 7]})
    project.sql("Table", "Shop.Order", "SELECT * FROM src.orders", "Primary key: id")
    project.sql("View", "Shop.Open", "SELECT * FROM Shop.Order")
    project.sql("Table", "Shop.Total", "SELECT sum(amount) AS total FROM Shop.Open")
    project.sql("Table", "Other.One", "SELECT 1 AS n")
    project.sql("Assumption", "Source.HasIds", "SELECT * FROM src.orders WHERE id IS NULL")
    project.sql("Assumption", "Shop.IsPositive", "SELECT * FROM Shop.Order WHERE amount < 0")
    project.sql(
        "Assumption", "Shop.IsSmall", "SELECT * FROM Shop.Total WHERE total > 100", "On violation: warn"
    )
    return project


def materialized(result):
    return {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}


def checks(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def launch(definitions, selection):
    job = dg.define_asset_job("chosen", selection)
    merged = dg.Definitions.merge(definitions, dg.Definitions(jobs=[job]))
    return merged.resolve_job_def("chosen").execute_in_process(raise_on_error=False)


def test_a_run_emits_every_asset_and_every_check(shop):
    result = shop.job()

    assert result.success
    assert materialized(result) == {"Shop/Order", "Shop/Open", "Shop/Total", "Other/One"}
    assert checks(result) == {"Source_HasIds": True, "Shop_IsPositive": True, "Shop_IsSmall": True}


def test_a_held_back_table_emits_nothing_and_a_skipped_check_is_not_passed(shop):
    shop.source("src.orders", {"id": [1], "amount": [-5]})

    result = shop.job()

    assert not result.success
    assert materialized(result) == {"Other/One"}
    assert checks(result) == {"Source_HasIds": True, "Shop_IsPositive": False}
    (failed,) = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert failed.severity is dg.AssetCheckSeverity.ERROR
    assert failed.metadata["violation_count"].value == 1
    assert [record.data for record in failed.metadata["diagnostics"].records] == [{"id": "1", "amount": "-5"}]


def test_a_warning_is_shown_and_the_run_succeeds(shop):
    shop.source("src.orders", {"id": [1], "amount": [500]})

    result = shop.job()

    (failed,) = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert result.success
    assert (failed.check_name, failed.severity) == ("Shop_IsSmall", dg.AssetCheckSeverity.WARN)


def test_a_warning_that_cannot_be_evaluated_fails_the_run(shop):
    shop.edit("sql/assumptions/Shop.IsSmall.sql", "total > 100", "nothing > 100")

    assert not shop.job().success
    assert shop.ldq("run").exit_code == 2


def test_load_leaves_assumptions_for_test_and_test_loads_nothing(shop):
    loaded = shop.job("ldq_load")
    tested = shop.job("ldq_test")

    assert (loaded.success, checks(loaded)) == (True, {})
    assert (tested.success, materialized(tested), len(checks(tested))) == (True, set(), 3)
    assert shop.version("Shop.Total") == 0


def test_one_table_is_gated_even_when_its_checks_are_not_selected(shop):
    shop.source("src.orders", {"id": [1], "amount": [-5]})

    result = launch(shop.definitions(), dg.AssetSelection.assets("Shop/Order").without_checks())

    assert not result.success
    assert shop.version("Shop.Order") is None
    assert shop.version("Other.One") is None


def test_one_check_runs_alone_on_the_published_table(shop):
    shop.lakehouse.run()
    key = dg.AssetCheckKey(dg.AssetKey(["Shop", "Order"]), "Shop_IsPositive")

    result = launch(shop.definitions(), dg.AssetSelection.checks(key))

    assert (result.success, materialized(result), checks(result)) == (True, set(), {"Shop_IsPositive": True})


@pytest.mark.parametrize("reloads", [True, False])
@pytest.mark.parametrize("amount", [5, 5000])
def test_a_users_asset_waits_for_all_of_a_tables_checks(shop, reloads, amount):
    shop.sql("Assumption", "Shop.IsModest", "SELECT * FROM Shop.Order WHERE amount > 100")
    shop.sql("Assumption", "Shop.HasId", "SELECT * FROM Shop.Order WHERE id IS NULL")
    shop.source("src.orders", {"id": [1], "amount": [amount]})
    shop.lakehouse.load()
    mine = dg.asset(name="mine", deps=[["Shop", "Order"]])(lambda: None)
    ours = (
        dg.AssetSelection.assets("Shop/Order")
        if reloads
        else dg.AssetSelection.checks_for_assets("Shop/Order")
    )

    merged = dg.Definitions.merge(shop.definitions(), dg.Definitions(assets=[mine]))
    result = launch(merged, ours | dg.AssetSelection.assets(mine))

    assert len(checks(result)) == 3
    assert ("mine" in materialized(result)) is result.success is (amount == 5)


def test_every_check_points_at_this_runs_materialization(shop):
    shop.sql("Assumption", "Shop.HasId", "SELECT * FROM Shop.Order WHERE id IS NULL")
    with dg.DagsterInstance.ephemeral() as instance:
        shop.job(instance=instance)
        result = shop.job(instance=instance)

    ours = [check for check in result.get_asset_check_evaluations() if check.asset_key.path[0] == "Shop"]
    assert [check.target_materialization_data.run_id for check in ours] == [result.run_id] * 3


def test_a_validation_that_reads_no_table_runs(project):
    project.sql("Test", "Sums.Add", "SELECT 2 AS n; SELECT 1 + 2 AS n")

    result = project.job()

    assert (result.success, checks(result)) == (False, {"Sums_Add": False})


@pytest.mark.parametrize("settings", [{}, {"asset_key": "theirs/orders"}])
def test_a_project_of_sources_and_validations_alone_runs(project, settings):
    project.source("src.orders", {"id": [1, None]}, **settings)
    project.sql("Assumption", "Has.Ids", "SELECT * FROM src.orders WHERE id IS NULL")
    project.sql("Assumption", "Is.Small", "SELECT * FROM src.orders WHERE id > 9")

    for job in ("ldq_run", "ldq_test"):
        result = project.job(job)
        assert (result.success, checks(result)) == (False, {"Has_Ids": False, "Is_Small": True})


def test_an_edit_after_the_code_location_loaded_is_what_runs(shop):
    job = shop.definitions().resolve_job_def("ldq_run")
    shop.edit("sql/tables/Other.One.sql", "SELECT 1", "SELECT 2")

    assert job.execute_in_process().success
    assert shop.rows("Other.One") == [(2,)]


def test_a_materialization_carries_rows_columns_and_versions(shop):
    events = {
        e.asset_key.to_user_string(): e.materialization for e in shop.job().get_asset_materialization_events()
    }

    order = events["Shop/Order"]
    assert order.metadata["dagster/row_count"].value == 2
    assert [(c.name, c.type) for c in order.metadata["dagster/column_schema"].value.columns] == [
        ("id", "BIGINT"),
        ("amount", "BIGINT"),
    ]
    assert order.tags["dagster/data_version"].endswith("@0")


def test_a_materialization_carries_its_column_lineage(project):
    project.source("main.src.orders", {"Order ID": [1], "amount": [5], "customer": [1]})
    project.source("src.customer", {"id": [1], "rate": [2]})
    project.sql("View", "Shop.Seen", "SELECT * FROM main.src.orders")
    body = """
        WITH joined AS (SELECT * FROM Shop.Seen JOIN src.customer AS c ON Seen.customer = c.id)
        SELECT `order id` AS `Sale ID`, coalesce(amount * rate, 0) AS Price, 1 AS One FROM joined
    """
    project.sql("Table", "Shop.Sale", body)

    view, table = (
        {
            column: [(dep.asset_key.to_user_string(), dep.column_name) for dep in deps]
            for column, deps in event.materialization.metadata[
                "dagster/column_lineage"
            ].value.deps_by_column.items()
        }
        for event in project.job().get_asset_materialization_events()
    )

    assert view["order id"] == [("main/src/orders", "Order ID")]
    assert table == {
        "Sale ID": [("Shop/Seen", "order id")],
        "Price": [("Shop/Seen", "amount"), ("src/customer", "rate")],
        "One": [],
    }


def test_the_polars_resource_can_be_replaced(shop):
    resources = {"polars": PolarsResource(mode="in-memory", max_concurrency=1)}

    assert shop.definitions(resources=resources).resolve_job_def("ldq_run").execute_in_process().success


def test_a_users_assets_go_before_between_and_after_our_tables(project):
    project.configure(sources={"src.mid": {"path": "data/mid.parquet", "asset_key": "mine/mid"}})
    project.sql("Table", "A.First", "SELECT 1 AS n")
    project.sql("Table", "A.Last", "SELECT n + 1 AS n FROM src.mid")
    project.sql("Assumption", "Mid.IsPositive", "SELECT * FROM src.mid WHERE n < 0")

    @dg.asset(key=["mine", "mid"], deps=[["A", "First"]])
    def mid():
        rows = project.lakehouse.query("SELECT n * 10 AS n FROM A.First")
        rows.write_parquet(project.root / "data/mid.parquet", mkdir=True)

    @dg.asset(deps=[["A", "Last"]])
    def after():
        return project.rows("A.Last")

    merged = dg.Definitions.merge(project.definitions(), dg.Definitions(assets=[mid, after]))
    result = launch(merged, dg.AssetSelection.all())

    assert result.success
    assert result.output_for_node("after") == [(11,)]
    assert checks(result) == {"Mid_IsPositive": True}
    recorded = [r.node.name for run in project.lakehouse.history().runs for r in run.results]
    assert {"A.First", "A.Last", "Mid.IsPositive"} == set(recorded)


def test_the_event_log_is_held_open_only_while_the_step_runs(project, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    journals = f"len(list(__import__('pathlib').Path({str(home)!r}).rglob('index.db-wal')))"
    project.python("Table", "A.Seen", f"def read(self):\n    return pl.DataFrame({{'n': [{journals}]}})")

    with dg.instance_for_test(temp_dir=str(home)) as instance:
        assert project.job(instance=instance).success
        assert len(instance.get_asset_keys()) == 1

    assert project.rows("A.Seen") == [(1,)]
    assert list(home.rglob("index.db-wal")) == []
