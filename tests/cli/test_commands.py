"""What all commands share: JSON, exit codes, and output that is safe to show."""

import io
import os
import subprocess
import sys

import pytest
from rich.text import Text

from lakehouse_dq.cli.terminal import Terminal
from lakehouse_dq.model.diagnostic_grid import Grid

NODE_KEYS = {
    *("logical_id", "kind", "physical_target", "primitive_kind", "dispatch_location", "status", "executed"),
    *("messages", "started_at", "finished_at", "error_message", "diagnostics"),
}


def ldq(project, *arguments, **environment):
    command = [sys.executable, "-m", "lakehouse_dq", *arguments, "--project", project.root]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def test_a_runs_json_has_the_documented_shape_and_is_what_history_keeps(parcel):
    document = parcel.ldq("run", "--json").json

    test = next(node for node in document["nodes"] if node["kind"] == "test")
    assert all(node.keys() >= NODE_KEYS for node in document["nodes"])
    assert (test["logical_id"], test["physical_target"], test["primitive_kind"]) == (
        "Lakehouse/Landing/Parcel.CurrentStatusMatches",
        "Lakehouse/Landing",
        "sql_validation",
    )
    assert document["totals"]["planned"] == document["totals"]["passed"] == len(document["nodes"])
    assert parcel.lakehouse.history().runs[0].to_dict() == document


@pytest.mark.parametrize("command", ["check", "health", "history"])
def test_the_python_report_equals_the_json(parcel, command):
    parcel.lakehouse.run()

    assert getattr(parcel.lakehouse, command)().to_dict() == parcel.ldq(command, "--json").json


def test_check_writes_nothing(parcel):
    before = sorted(parcel.root.rglob("*"))

    assert parcel.ldq("check").exit_code == 0
    assert sorted(parcel.root.rglob("*")) == before


def test_what_a_projects_code_prints_stays_out_of_the_json(project):
    methods = """
        def read(self):
            import os
            print("from Python")
            os.system("echo from a child")
            return pl.DataFrame({"n": [1]})
    """
    project.python("Table", "A.B", methods)

    done = ldq(project, "run", "--json")

    assert done.stdout.startswith("{")
    assert "from Python" in done.stderr
    assert "from a child" in done.stderr


def test_invalid_wins_over_failed(project):
    project.sql("Assumption", "Fails", "SELECT 1 AS n")
    project.sql("Assumption", "Breaks", "SELECT 1 / 0 AS n")

    outcome = project.ldq("run", "--json")

    assert (outcome.exit_code, outcome.json["status"]) == (2, "invalid")


def test_a_folder_that_is_no_project_gets_a_message_and_json(project):
    (project.root / "ldq.yaml").unlink()

    outcome = project.ldq("run", "--json")

    assert (outcome.exit_code, outcome.json["status"]) == (2, "invalid")
    assert "ldq init" in outcome.stderr


def test_init_overwrites_nothing(parcel):
    parcel.write("ldq.yaml", "name: mine")

    assert parcel.ldq("init").exit_code == 2
    assert (parcel.root / "ldq.yaml").read_text() == "name: mine"


def test_text_from_data_cannot_act_on_the_terminal(project):
    project.source("src.t", {"note": ["\x1b[2J[bold]x[/bold]\r"]})
    project.sql("Assumption", "Shows", "SELECT * FROM src.t")

    shown = project.ldq("run").stdout

    assert "\x1b" not in shown
    assert r"\x1b[2J[bold]x[/bold]\r" in shown


def test_on_a_screen_a_wide_table_is_folded_to_fit(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    screen = io.StringIO()
    screen.isatty = lambda: True

    Terminal(screen).table(Grid(["id", "note"], [[1, "[red]" + "x" * 60]], {(0, 1)}))

    lines = Text.from_ansi(screen.getvalue()).plain.splitlines()
    assert max(map(len, lines)) == 40
    assert ("*[red]x" in lines[3], "".join(lines).count("x")) == (True, 60)


def test_on_a_screen_no_value_is_lost_when_the_columns_cannot_all_fit(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    screen = io.StringIO()
    screen.isatty = lambda: True

    Terminal(screen).table(Grid([f"c{n}" for n in range(30)], [range(100, 130)]))

    assert screen.getvalue().splitlines()[-1].replace("│", "").split() == list(map(str, range(100, 130)))


def test_a_terminal_that_lacks_a_character_still_gets_the_result(project):
    project.sql("Assumption", "Größe", "SELECT '東京' AS city")

    done = ldq(project, "run", PYTHONIOENCODING="ascii")

    assert (done.returncode, done.stderr) == (1, "")
    assert "1 validation failed" in done.stdout


def test_a_reader_that_goes_away_does_not_cancel_the_run(parcel):
    process = parcel.start_ldq("run")
    process.stdout.close()

    assert process.wait() == 0
    assert parcel.lakehouse.history().runs[0].terminal_state == "COMPLETED"
    process.stderr.close()


def test_a_run_on_polars_imports_nothing_that_it_does_not_use(parcel):
    imported = ldq(parcel, "run", PYTHONPROFILEIMPORTTIME="1").stderr

    packages = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "polars" in packages
    assert not packages & {"dagster", "pyspark", "pandas", "httpx", "jinja2", "rich"}
