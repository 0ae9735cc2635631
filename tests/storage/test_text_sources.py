"""CSV and JSON-lines files, as people, Windows and spreadsheets save them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from lakehouse_dq import LdqError
from lakehouse_dq.storage import text_files
from tests.support.checks import expecting, run_checks, verdicts

SCHEMA = {"Code": "string", "Opened": "date", "Area": "decimal(9,2)"}
CLEAN = "Code,Opened,Area\n00123,2024-01-31,10.50\nZürich,2023-12-01,\n"
ROWS = [("00123", date(2024, 1, 31), Decimal("10.50")), ("Zürich", date(2023, 12, 1), None)]


@pytest.fixture
def read(project):
    def read(content, name="depots.csv", **settings):
        project.write(f"data/{name}", content if isinstance(content, bytes) else content.encode())
        project.configure(sources={"raw.depot": {"path": f"data/{name}", **settings}})
        return project.lakehouse.query("SELECT * FROM raw.depot")

    return read


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(CLEAN.replace("\n", "\r"), id="cr"),
        pytest.param(CLEAN.rstrip("\n"), id="no last newline"),
        pytest.param(CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param("sep=|\n" + CLEAN.replace(",", "|"), id="excel hint"),
        pytest.param(CLEAN.replace("Code,Opened,Area", " CODE , opened,AREA "), id="header case and spaces"),
        pytest.param("\n" + CLEAN.replace("\nZ", "\n\n,,\nZ") + "\n,,\n", id="blank rows"),
        pytest.param("Depot export\n\n" + CLEAN, id="title"),
        pytest.param("Depot export;;\n;;\n" + CLEAN.replace(",", ";"), id="padded title"),
        pytest.param(CLEAN.replace("10.50", "1.05E+01").replace("-", "/"), id="exponent and slashes"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="blank last column"),
        pytest.param(
            '"Area","Code","Opened"\n"10.5","00123","2024-01-31"\n"","Zürich","2023-12-01"', id="moved"
        ),
    ],
)
def test_every_form_of_a_csv_file_gives_the_clean_rows(read, content):
    frame = read(content, schema=SCHEMA)

    assert (frame.columns, frame.rows()) == (list(SCHEMA), ROWS)


def test_a_file_with_only_a_header_has_the_declared_types(read):
    assert read("Code,Opened,Area\n", schema=SCHEMA).schema == read(CLEAN, schema=SCHEMA).schema


def test_with_no_schema_every_column_is_text(read):
    assert read(CLEAN).rows() == [("00123", "2024-01-31", "10.50"), ("Zürich", "2023-12-01", None)]


def test_quoted_values_keep_their_separators_quotes_and_lines(read):
    assert read('a,b\n"x, ""y""\nz",1\n').rows() == [('x, "y"\nz', "1")]


def test_a_column_with_no_name_is_kept(read):
    assert read(",a,b\n0,x,y\n1,z,w\n").columns == ["_c0", "a", "b"]


@pytest.mark.parametrize(
    ("content", "cause", "setting"),
    [
        (CLEAN.replace("2024-01-31", "01/02/2024"), "'01/02/2024'", {"date_format": "dd/MM/yyyy"}),
        (CLEAN.replace(",", ";").replace("10.50", "10,50"), "'10,50'", {"decimal_separator": ","}),
        (CLEAN.encode("cp1252"), "is not utf-8", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "is not utf-8", {"encoding": "utf-16"}),
    ],
)
def test_what_is_ambiguous_names_the_setting_that_settles_it(read, content, cause, setting):
    with pytest.raises(LdqError) as refusal:
        read(content, schema=SCHEMA)
    settled = read(content, schema=SCHEMA, **setting).rows()

    assert cause in str(refusal.value)
    assert f"`{next(iter(setting))}" in str(refusal.value)
    assert settled[0][1:] == (date(2024, 2, 1) if "date_format" in setting else ROWS[0][1], ROWS[0][2])
    assert settled[1] == ROWS[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("10.50", "1.239"), "data row 1: Area holds '1.239'"),
        (CLEAN.replace("10.50", '"1,000"'), "Area holds '1,000'"),
        (CLEAN.replace("2024-01-31", "2024-01-31 10:00"), "Opened holds"),
        (CLEAN + "X,2024-01-01\n", "depots.csv:4 has 2 value"),
        (CLEAN + "X,2024-01-01,1,2\n", "depots.csv:4 has 4 value"),
        (CLEAN + 'X,2024-01-01,"1\nY,2024-01-01,2\n', "depots.csv:4 has a quote"),
        (CLEAN.replace("Area", "Aera"), "no column 'Area'"),
        (CLEAN.replace("Area", "code"), "two columns named 'code'"),
        ("", "is empty"),
    ],
)
def test_nothing_is_rounded_padded_or_dropped(read, content, message):
    with pytest.raises(LdqError, match=message):
        read(content, schema=SCHEMA)


@pytest.mark.parametrize("kind", ["double", "decimal(9,3)"])
def test_beside_a_decimal_comma_a_point_is_refused(read, kind):
    with pytest.raises(LdqError, match="n holds"):
        read("id;n\n1;1.234\n", schema={"n": kind}, decimal_separator=",")


def test_a_sensitive_value_is_not_in_the_error(read):
    with pytest.raises(LdqError) as refusal:
        read(CLEAN.replace("10.50", "secret"), schema=SCHEMA, sensitive_columns=["area"])

    assert "secret" not in str(refusal.value)


def test_a_timestamp_with_no_offset_is_in_the_projects_zone(project, read):
    project.configure(timezone="Europe/Paris")

    frame = read("at\n2024-07-01 12:00\n2024-07-01T12:00:00.5-04:00\n", schema={"at": "timestamp"})

    assert frame["at"].to_list() == [
        datetime(2024, 7, 1, 10, tzinfo=UTC),
        datetime(2024, 7, 1, 16, 0, 0, 500_000, tzinfo=UTC),
    ]


def test_a_folder_of_files_is_matched_by_column_name(project):
    project.write("data/in/a.csv", "id,name\n1,x\n")
    project.write("data/in/b.csv", "NAME;ID\ny;2\n")
    project.write("data/in/_SUCCESS", "")
    project.configure(sources={"raw.all": {"path": "data/in"}, "raw.b": {"path": "data/in/b*.csv"}})

    assert project.lakehouse.query("SELECT * FROM raw.all").rows() == [("1", "x"), ("2", "y")]
    assert project.lakehouse.query("SELECT id FROM raw.b").rows() == [("2",)]


def test_check_reads_only_the_header(project):
    project.write("data/d.csv", CLEAN.replace("10.50", "many"))
    project.configure(sources={"raw.depot": {"path": "data/d.csv", "schema": SCHEMA}})
    project.sql("Table", "A.B", "SELECT Aera FROM raw.depot")

    (problem,) = project.lakehouse.check().problems

    assert "Area" in problem.fix


LINES = (
    '{"Code": "00123", "Opened": "2024-01-31", "Area": 10.50}\n{"Code": "Zürich", "Opened": "2023-12-01"}\n'
)


@pytest.mark.parametrize(
    "content", [LINES, "\ufeff" + LINES.replace("\n", "\r\n"), "\n" + LINES.replace("}\n", "}\n  \n")]
)
def test_every_form_of_json_lines_gives_the_clean_rows(read, content):
    assert read(content, "d.jsonl", schema=SCHEMA).rows() == ROWS


def test_json_numbers_are_exact_or_refused(read):
    content = '{"n": 12345678901234567.89}\n'

    assert read(content, "d.jsonl", schema={"n": "decimal(20,2)"}).item() == Decimal("12345678901234567.89")
    with pytest.raises(LdqError, match="may round"):
        read(content, "d.jsonl")


def test_a_json_key_that_comes_late_is_kept(read):
    assert read('{"a": 1}\n' * 500 + '{"a": 2, "b": "x"}\n', "d.jsonl").row(-1) == (2, "x")


@pytest.mark.parametrize(("content", "line"), [(LINES + '{"Code": \n', 3), ('[\n{"a": 1}\n]\n', 1)])
def test_a_line_that_is_not_an_object_is_named(read, content, line):
    with pytest.raises(LdqError, match=f"d.jsonl:{line} is not a JSON object"):
        read(content, "d.jsonl")


def test_nested_json_values_convert_exactly_and_fields_pair_by_name(read):
    content = '{"s": {"b": [1.0, null], "a": "2024-01-31"}}\n{"s": null}\n{"s": {"b": []}}\n'

    rows = read(content, "d.jsonl", schema={"s": "struct<a:date,b:array<int>,c:int>"})["s"].to_list()

    assert rows == [
        {"a": date(2024, 1, 31), "b": [1, None], "c": None},
        None,
        {"a": None, "b": [], "c": None},
    ]


@pytest.mark.parametrize(
    ("value", "kind", "complaint"),
    [
        ("[1.5]", "array<int>", "n holds '1.5'"),
        ('{"a": 2.75}', "struct<a:decimal(3,1)>", "n holds '2.75'"),
        ('{"a": 1, "b": 2}', "struct<a:int>", "does not convert"),
        ("[1]", "int", "does not convert"),
    ],
)
def test_a_nested_json_value_that_would_change_is_refused(read, value, kind, complaint):
    with pytest.raises(LdqError, match=complaint):
        read(f'{{"n": {value}}}\n', "d.jsonl", schema={"n": kind})


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamp_ntz"])
@pytest.mark.parametrize(
    "values",
    [
        "2024-01-31|0002-01-01|9999-12-31",
        "2024-01-31|2023-02-29",
        "2024-03-31 01:30:00|2024-10-27 02:30:59",
        "2024-03-31 01:30:00|2024-03-31 02:30:00",
        "2024-01-31T10:00:00|2024-01-31T24:00:00",
        "2024-01-31T10:00:00|2024-01-31 00:00:00",
        "2024-01-31 10:00:00.5|2024-01-31 10:00:00|2024-01-31 10:00:00.000001",
        "2024-01-31 10:00:00.5|2024-01-31 10:00:00.0000001",
        "2024-01-31T10:00:00Z|2024-01-31T10:00:00-0530|2024-01-31T10:00:00+01:00",
        "2024-01-31T10:00:00.25+00:00|2024-01-31T10:00:00+99:00",
    ],
)
def test_moments_as_programs_write_them_convert_as_any_others_do(project, read, monkeypatch, kind, values):
    def outcome():
        content = "id,at\n0,\n" + "".join(f"1,{value}\n" for value in values.split("|"))
        try:
            return (rows := read(content, schema={"at": kind})).schema, rows.rows()
        except LdqError as error:
            return str(error)

    project.configure(timezone="Europe/Zurich")
    quick = outcome()
    monkeypatch.setattr("lakehouse_dq.storage.text_values._plain_moments", lambda *_: None)
    assert quick == outcome()


def test_a_file_that_cannot_be_read_is_tried_once_for_all_of_its_checks(project, monkeypatch):
    reads, read_csv = [], text_files.read_csv
    monkeypatch.setattr(text_files, "read_csv", lambda *given: reads.append(1) or read_csv(*given))
    project.write("data/t.csv", "n\n1\nx\n")
    project.configure(sources={"src.t": {"path": "data/t.csv", "schema": {"n": "int"}}})

    found = verdicts(run_checks(project, {f"c{n}": expecting(f"n > {n}") for n in range(3)}))

    assert ["data row 2: n holds 'x'" in message for message in found.values()] == [True] * 3
    assert len(reads) == 1


def test_a_file_of_many_blocks_gives_its_rows_and_the_place_of_a_bad_value(read, monkeypatch):
    monkeypatch.setattr(text_files, "_PIECE_BYTES", 64)
    monkeypatch.setattr(text_files, "_ROWS_TO_CONVERT", 20)
    content = "n,note\n" + "".join(f'{n},"a,\nb"\n' for n in range(100))

    assert read(content, schema={"n": "int"}).rows() == [(n, "a,\nb") for n in range(100)]
    with pytest.raises(LdqError, match=r"data row 51: n holds 'x'.*\(2 such row"):
        read(content.replace("50,", "x,").replace("90,", "y,"), schema={"n": "int"})
    with pytest.raises(LdqError, match=r"depots.csv:142 has 3 value"):
        read(content.replace("70,", "70,,"), schema={"n": "int"})
