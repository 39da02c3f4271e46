import csv
import gzip
import io
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ponder.errors import DataError
from ponder.formats.spreadsheet import SheetWriter, as_text, open_sheet, writing_sheet
from ponder.runtime.text import decode


def sheet_text(header, rows):
    text = io.StringIO()
    SheetWriter(text, header).write_rows(rows)
    return text.getvalue()


def read(data, keep_blank=False, **options):
    with open_sheet(data.encode() if isinstance(data, str) else data, **options) as sheet:
        sheet.keep_blank = keep_blank
        return sheet.header, list(sheet.rows())


cells = st.text("ab é,;\"'\n=-1", max_size=4) | st.text("ab", min_size=7, max_size=60)


@settings(max_examples=200, deadline=None)
@given(st.lists(st.tuples(cells, cells), max_size=6), st.sampled_from(",;\t"), st.booleans())
def test_rows_agree_with_the_csv_module(rows, delimiter, quote_all):
    rows = [[cell.replace("'", "") for cell in row] for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([["one", "two"], *rows])
    header, found = read(text.getvalue(), expected=["one", "two"], keep_blank=True)
    assert (header, [row for _, row in found]) == (
        ["one", "two"],
        [[cell.strip() for cell in row] for row in rows],
    )


@settings(max_examples=100, deadline=None)
@given(st.lists(st.tuples(cells.map(str.strip), cells.map(str.strip)), max_size=4))
def test_what_is_written_reads_back(rows):
    _, found = read(sheet_text(["one", "two"], rows), expected=["one"], keep_blank=True)
    assert [tuple(row) for _, row in found] == rows


@settings(max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from([b"a", b"1", b",", b";", b'"', b"\n", b"\r", b" ", b"\xff", b"\xfe", b"\0", b"sep="])
    )
)
def test_fuzzing_yields_rows_or_a_data_error(pieces):
    try:
        header, rows = read(b"".join(pieces))
    except DataError:
        return
    assert all(len(row) == len(header) for _, row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(encoding, pack):
    data = pack("Größe;café\r\nélevé;5 €\r\n".encode(encoding))
    assert read(data) == (["Größe", "café"], [(2, ["élevé", "5 €"])])


@settings(max_examples=200, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_texts_are_read_in_their_own_encoding(encoding):
    for word in [
        "é",
        "É",
        "ß",
        "ñ",
        "€",
        "£5",
        "20°C",
        "±1",
        "µg",
        "½",
        "m²",
        "“a”",
        "–",
        "œuf",
        "Þór",
        "Größe",
        "ação",
    ]:
        for text in (word, f"a,b\n{word},yes\n", f"{word};{word}\n"):
            assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("shift", range(3))
def test_a_block_may_end_within_a_character(shift):
    _, found = read("a,b" + " " * shift + "\n" + f"1,{'€' * 1000}\n" * 400)
    assert {cell for _, (_, cell) in found} == {"€" * 1000}


def test_lines_are_counted_across_blocks_and_quoted_line_breaks():
    rows = ['1,"a\nb"' if number % 9000 == 0 else f"{number},{'é' * 20}" for number in range(60_000)]
    _, found = read("title\n\nid,text\n" + "\n".join(rows) + "\n\nid,text\nlast,row")
    assert len(found) == 60_001
    assert found[-2:] == [(60_010, ["59999", "é" * 20]), (60_013, ["last", "row"])]


def test_a_quoted_cell_may_span_blocks():
    cell = "line\n" * 20_000 + "end"
    assert [row for _, row in read("a,b\n" + f'x,"{cell}"\n' * 15)[1]] == [["x", cell]] * 15


def test_an_encoding_that_shows_only_late():
    _, found = read(("name,n\n" + "plain,1\n" * 150_000 + "élevé,2\n").encode("cp1252"))
    assert found[-1][1] == ["élevé", "2"]


def test_coded_columns_merge_padding():
    with open_sheet(b"a,b\nlow,1\n low ,2\nhigh,3\n") as sheet:
        names, codes = next(sheet.batches()).coded(0)
    assert (sorted(names), [names[code] for code in codes]) == (["high", "low"], ["low", "low", "high"])


def test_blank_rows_are_cases_only_when_asked():
    text = "L,M\n1,\n,\n\n1,0\n"
    assert [line for line, _ in read(text)[1]] == [2, 5]
    assert [line for line, _ in read(text, keep_blank=True)[1]] == [2, 3, 5]


def test_expected_names_find_the_header():
    text = "Made by,me,today\nPond Name,response\na,1\n"
    with open_sheet(text.encode(), expected=["pond_name", "response"]) as sheet:
        assert (sheet.header_line, sheet.find("pond_name"), sheet.find("age")) == (2, 0, None)


def test_one_column():
    assert read("Lamps, as seen\nlamp\non\noff\non\n", expected=["lamp"])[0] == ["lamp"]


@pytest.mark.parametrize(("other", "number"), [("0,5", Fraction(1234, 1000)), ("0.5", 1234)])
def test_other_numbers_settle_an_ambiguous_one(other, number):
    with open_sheet(f"a;b\n{other};1,234\n".encode()) as sheet:
        assert sheet.number("1,234") == number
    with open_sheet(b"a;b\n5;1,234\n") as sheet, pytest.raises(DataError, match=r"1234 or 1\.234"):
        sheet.number("1,234")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n1,2,3\n1,2", "line 3.*3 cells"),
        (b'a,b\n1,2\n1,"2\n3,4\n', "line 3.*not closed"),
        (b"PK\x03\x04\x14\x00\x00\x00", "workbook"),
        (b"a," * 3_000_000, "longer than"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "damaged"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_faults(data, message):
    with pytest.raises(DataError, match=message):
        read(data)


def test_formulas_stay_text():
    assert list(map(as_text, ["=1+1", " @x", "-2+3", "-2.5", "a=b"])) == [
        "'=1+1",
        "' @x",
        "'-2+3",
        "-2.5",
        "a=b",
    ]


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    with writing_sheet(tmp_path / "out.tsv.gz", ["=name", "p"]) as out:
        out.write_columns([["a;b", "c"], np.array([0.1 + 0.2, np.nan])])
    with pytest.raises(KeyboardInterrupt), writing_sheet(tmp_path / "out.tsv.gz", ["other"]):
        raise KeyboardInterrupt
    (path,) = tmp_path.iterdir()
    assert gzip.decompress(path.read_bytes()) == b'\'=name\tp\n"a;b"\t0.30000000000000004\nc\t\n'
