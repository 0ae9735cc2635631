"""Where a CSV file is cut into blocks changes neither its rows nor its errors."""

import csv
import io
import random

import pytest

from lakehouse_dq import LdqError
from lakehouse_dq.storage import csv_rows, text_files

HEADER = "a,b,c\n"
PARTS = ["x", "12", "é", "€", "\ufeff", " ", ",", '"', "\n", "\r\n", "\r"]


@pytest.fixture(params=[8, 9, 23, 1 << 22])
def read(project, monkeypatch, request):
    monkeypatch.setattr(text_files, "_PIECE_BYTES", request.param)

    def read(content, **settings):
        project.write("data/t.csv", content if isinstance(content, bytes) else content.encode())
        project.configure(sources={"src.t": {"path": "data/t.csv", "delimiter": ",", **settings}})
        return project.lakehouse.query("SELECT * FROM src.t").rows()

    return read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_whatever_a_writer_wrote_is_read_back(read, ending, quoting):
    chance = random.Random(7)
    rows = [
        tuple("".join(chance.choices(PARTS, k=chance.randint(1, 4))) for _ in range(3)) for _ in range(60)
    ]

    def line(row):
        csv.writer(text := io.StringIO(), quoting=quoting).writerow(row)
        return text.getvalue().removesuffix("\r\n") + ending

    assert read(HEADER + "".join(map(line, rows))) == rows


def test_quotes_that_cannot_be_misread_are_taken_as_a_spreadsheet_takes_them(read):
    content = HEADER + '1,5" pipe,x\n2,"Big" Joe,x\n3,"a\nb" ,x\n4,6" by 7",x'

    assert [row[1] for row in read(content)] == ['5" pipe', "Big Joe", "a\nb ", '6" by 7"']


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        pytest.param('2,"open,x\n3,"open,x\n', "a quote", id="two open quotes"),
        pytest.param('2,"open,x\n3,"closed",x\n', "a quote", id="closed by the next row"),
        pytest.param('2,"say "hi" now",x\n', "a quote", id="not doubled"),
        pytest.param('2,"5" pipe",x\n', "a quote", id="one not doubled"),
        pytest.param('2,x,"open', "a quote", id="open at the end"),
        pytest.param('2,"a\nb"\n3,x,x\n', "2 value", id="short"),
        pytest.param("2,é,x,x", "4 value", id="long"),
    ],
)
def test_a_row_that_would_be_misread_is_refused_with_its_line(read, rows, cause, ending):
    content = HEADER + ('1,"é\n""é""",x\n\n' + rows).replace("\n", ending)

    with pytest.raises(LdqError, match=rf"t\.csv:5 has {cause}"):
        read(content)


def test_an_open_quote_is_refused_without_reading_on_to_the_end(read, monkeypatch):
    monkeypatch.setattr(csv_rows, "LONGEST_ROW", 50)
    monkeypatch.setattr(text_files, "_PIECE_BYTES", 16)

    with pytest.raises(LdqError, match=r"t\.csv:2 has a quote"):
        read(HEADER + '1,"open,x\n' + "2,x,x\n" * 20 + "\0")


@pytest.mark.parametrize("content", [b"1,x\xc3" + b"x" * 30 + b",x\n", b"1,x,x\xc3"])
@pytest.mark.parametrize("padding", range(3))
def test_half_a_character_is_refused_wherever_it_falls(read, content, padding):
    with pytest.raises(LdqError, match="is not utf-8"):
        read(HEADER.encode() + b"1,2,3\n" + b"1" * padding + content)


def test_a_line_feed_in_a_value_does_not_hide_the_carriage_returns_that_end_the_rows(read, monkeypatch):
    monkeypatch.setattr(csv_rows, "LONGEST_ROW", 50)

    assert len(read('a,b,c\r1,"x\ny",z\r' + "2,x,x\r" * 40)) == 41
