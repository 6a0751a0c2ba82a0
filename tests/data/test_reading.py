import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from gapfit.data import column_types, delimited
from gapfit.data.reading import open_table, read_table
from gapfit.data.writing import csv_text
from gapfit.errors import InputError

nan = np.nan
CLEAN = "age,site,dose,cells\n61,Zürich,1.5,250000\n47,Genève,,1200\n53,None,-0.25,980\n"
EXPECTED = pd.DataFrame(
    {
        "age": [61, 47, 53],
        "site": ["Zürich", "Genève", "None"],
        "dose": [1.5, nan, -0.25],
        "cells": [250000, 1200, 980],
    }
)
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_row_numbers(name):
    header, *rows = CLEAN.splitlines()
    return "\n".join([name + header, *(f'"{number}",{row}' for number, row in enumerate(rows, 1))])


SPELLINGS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "thousands commas": CLEAN.replace("250000", '"250,000"').replace("1200", '"1,200"'),
    "thousands points": GERMAN.replace("250000", "250.000").replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("250000", "250\N{NO-BREAK SPACE}000").replace("1200", "1 200"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "title": "Cohort A, second export\n\n" + CLEAN,
    "padded title": "Cohort A;;;\nExported by;Ann;;\n;;;\n" + GERMAN,
    "blank lines": CLEAN.replace("\n", "\n\n  \n"),
    "padding rows": CLEAN + ",,,\n,,,\n",
    "empty rows": CLEAN.replace("\n47", "\n,,,\n,\n47") + ",,,\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padded cells": CLEAN.replace(",", " ,  ").replace("Zürich", '"Zürich"'),
    "row numbers without a name": with_row_numbers(""),
    "row numbers with a blank name": with_row_numbers('"",'),
    "spare delimiter after the header": CLEAN.replace("cells", "cells,"),
    "spare delimiter after the rows": CLEAN.replace("0\n", "0,\n"),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "cohort.csv"

    def read_content(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read_content


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_frame(read, spelling):
    assert_frame_equal(read(SPELLINGS[spelling]), EXPECTED, check_exact=True)


@pytest.mark.parametrize("mark", ["", " ", "NA", "N/A", "NaN", "NULL", ".", "?", "#N/A", "#DIV/0!"])
def test_marks_for_missing_are_gaps_in_numbers_and_in_text(read, mark):
    frame = read(f"a,b,c\n1,None,0\n{mark},{mark},0\n3,Na,0\n")
    assert_frame_equal(frame, pd.DataFrame({"a": [1, nan, 3], "b": ["None", nan, "Na"], "c": 0}))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("id,x\n007,1\n12,2\n", {"id": ["007", "12"], "x": [1, 2]}),
        ("id\n9007199254740993\n5\n", {"id": ["9007199254740993", "5"]}),
        ("crp;x\n810,5;1\n<0,01;2\n1.200;3\n", {"crp": ["810.5", "<0,01", "1200"], "x": [1, 2, 3]}),
        ("crp;x\n1,5;1\n3.000,5;2\n1.200;3\n", {"crp": [1.5, 3000.5, 1200], "x": [1, 2, 3]}),
        ("dose;x\n1;1\n1,5;2\n4;3\n2,5;4\n", {"dose": [1, 1.5, 4, 2.5], "x": [1, 2, 3, 4]}),
        ("crea;x\n1;1\n1,3;2\n2;3\n2,1;4\n", {"crea": [1, 1.3, 2, 2.1], "x": [1, 2, 3, 4]}),
        ("crea;x\n1,3;1\n", {"crea": [1.3], "x": [1]}),
        ("ticked;x\n1,3;1\n2;2\n1,2,4;3\n", {"ticked": ["1,3", "2", "1,2,4"], "x": [1, 2, 3]}),
        ("response,x\nPR,1\nSD,2\n", {"response": ["PR", "SD"], "x": [1, 2]}),
        ("diet,x\nAverage,1\nPoor,2\n", {"diet": ["Average", "Poor"], "x": [1, 2]}),
        ('ticked,x\n"1,3",0.5\n2,1.5\n', {"ticked": ["1,3", "2"], "x": [0.5, 1.5]}),
        ("id,drugs\n1,a|b|c\n2,a;b|c\n", {"id": [1, 2], "drugs": ["a|b|c", "a;b|c"]}),
        ("A, B\nmass, kg;x\n1,5;2,5\n3,5;4,5\n", {"mass, kg": [1.5, 3.5], "x": [2.5, 4.5]}),
        ('note,x\n"a, ""b""\nc",1\n5" tall,2\n', {"note": ['a, "b"\nc', '5" tall'], "x": [1, 2]}),
        ("gravity,x\n1.015,1\n", {"gravity": [1.015], "x": [1]}),
        ("gravity;x\n1,015;0,5\n", {"gravity": [1.015], "x": [0.5]}),
        ("smoker,x\nsmoker,1\nnever,2\n", {"smoker": ["smoker", "never"], "x": [1, 2]}),
        (",x\n1000,5\n1001,7\n", {"row_id": [1000, 1001], "x": [5, 7]}),
        (",row_id\nP1,5\nP1,7\n", {"row_id_": ["P1", "P1"], "row_id": [5, 7]}),
        ("age,crp\n61,1\n09,2\n7,01.5\n55,4\n40,5\n", {"age": [61, 9, 7, 55, 40], "crp": [1, 2, 1.5, 4, 5]}),
        ("k\n007\n008\n100\n101\n102\n103\n", {"k": ["007", "008", "100", "101", "102", "103"]}),
        ('"","x"\n"1",5\n"2",7\n', {"x": [5, 7]}),
        ("a,b,c,d,e\n,,7,,\n", {"a": [nan], "b": [nan], "c": [7], "d": [nan], "e": [nan]}),
        ('a,b\n950,"250,000"\n"1,234","9,000"\n', {"a": [950, 1234], "b": [250000, 9000]}),
        ("a,b\n1,\n,\n,4\n", {"a": [1, nan, nan], "b": [nan, nan, 4]}),
        ("name,b\nAnn Lee,1\nJo van Dam,\n", {"name": ["Ann Lee", "Jo van Dam"], "b": [1, nan]}),
        ("male,smoker,x\nmale,smoker,1\n", {"male": ["male"], "smoker": ["smoker"], "x": [1]}),
        ("a,b\nNA,\n", {"a": [nan], "b": [nan]}),
        ("a,b\n,\n1,2\n,\n,\n3,4\n,\n", {"a": [1, 3], "b": [2, 4]}),
        ("mass\n70.5\n\n80\n\n\n", {"mass": [70.5, nan, 80]}),
        ("mass\n1,5\n2,5\n3,5\n", {"mass": [1.5, 2.5, 3.5]}),
        ('mass\n""\n', {"mass": [nan]}),
    ],
)
def test_small_and_awkward_files_read_as_meant(read, content, columns):
    assert_frame_equal(read(content), pd.DataFrame(columns), check_exact=True)


@given(st.lists(st.text("é€µ°±ß²<", min_size=1), min_size=1, max_size=4), st.sampled_from(ENCODINGS))
def test_symbols_do_not_mislead_the_decoding(read, units, encoding):
    assert read("\n".join(["unit", *units]).encode(encoding))["unit"].tolist() == units


def test_columns_named_as_text_stay_as_typed(read):
    frame = read("Patient  ID;x\n1.10;1\n1,234;2\nNA;3\n;4\n", text=["patient id", "absent"])
    assert_frame_equal(frame, pd.DataFrame({"Patient  ID": ["1.10", "1,234", "NA", nan], "x": [1, 2, 3, 4]}))


def test_row_numbers_of_a_shuffled_subset_are_kept_as_a_label(read):
    numbers = np.random.default_rng(0).permutation(500)[:30]
    frame = read("a,b\n" + "".join(f"{number},{row},9\n" for row, number in enumerate(numbers)))
    assert_frame_equal(frame, pd.DataFrame({"row_id": numbers, "a": range(30), "b": 9}))


def zipped():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo("cohort.csv"), "<workbook/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,cells\n1,"3,250"\n2,"1,234"\n', r"'cells' has '3,250' on line 2, which could be 3250 or 3\.250"),
        ("a;cells\n1;1.234\n", r"'cells' has '1\.234' on line 2"),
        ("a;b;cells\n1.5;2,5;1.234\n", r"'cells' has '1\.234' on line 2"),
        ("Title\n\na,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 5 has 2 cells, but other rows have 3"),
        ("a,b,c\n1,2,3\n4,5,5,\n6,7,8\n", "Line 3 has 4 cells"),
        ("a,b,c\n1,2\n", "Line 2 has 2 cells, but the header on line 1 has 3"),
        ("age,dose\n63,1,5\n", "Line 2 has 3 cells, but the header on line 1 has 2"),
        ("a,b\n1,50,\n2,60,\n", "either the first is a row number or the last is spare"),
        ('a,b\n1,"open\n2,x\n', "Line 2 cannot be split"),
        ("a,b, a\n1,2,3\n", "More than one column is named 'a' on line 1"),
        ("a,,c\n1,2,3\n", "Column 2 has values but no name on line 1"),
        ("28,1,?,m\n29,0,3,f\n", "no header: line 1 holds values"),
        ("28,,5,m\n29,0,3,f\n", "no header: line 1 holds values"),
        ("m,yes\nf,yes\nm,no\n", "names on line 1 occur again"),
        ("P1,m,yes\nP2,f,yes\nP3,m,no\n", "If there is no header"),
        ("id,a\nP1,1\nP2,3\n,\n* measured at entry,\n", "Line 5 holds only .* a footnote"),
        ("Record ID,Event Name,a\n1,Entry,2\n1,Year 1,\n", "REDCap export with repeating rows: line 3"),
        ('ticked,cells\n"1,3",950\n2,"1,234"\n', "'cells' has '1,234' on line 3"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "repeated headers"),
        ("age,mass\nyears,kg\n61,70\n47,80\n", "Line 2 holds text .* like units"),
        ("site,cost\nA,1\nB,2\nTotal,3\n", "Line 4 starts with 'Total'"),
        ("id,age\nP1,61\nP2,47\n,\nMean,54\nSD,9.9\n", "Line 5 starts with 'Mean'"),
        ("id,age\n1,61\n2,47\nS.D.,9.9\nCV,0.2\n", r"Line 4 starts with 'S\.D\.'"),
        ("id,ward,age\n1,A,61\n2,B,47\n,Mean (SD),54 (9.9)\n", "Line 4 starts with 'Mean"),
        ("crp;x\n1,5;1\n2.125;2\n30,25;3\n", r"'crp' has '2\.125' on line 3, which could be 2\.125 or 2125"),
        ("dose;x\n3;1,5\n2.125;2\n4;3\n", r"'dose' has '2\.125' on line 3"),
        ('crp,x\n1.5,1\n"2,125",2\n1800.5,3\n', "'crp' has '2,125' on line 3"),
        ('ticked,x\n1,1\n"1,3",2\n2,3\n', "'ticked' has '1,3' on line 3, .* or a list of two answers"),
        ("ticked;x\n" + "1;0,5\n" * 9 + "2,4;1\n", "'ticked' has '2,4' on line 11"),
        (CLEAN.encode() + "50,Zürich,1,1\n".encode("cp1252"), "mixes two encodings: some lines have 'ü' in UTF-8"),
        ("a,b\n", "no rows under the header"),
        ("", "empty"),
        (" \n,,\n", "empty"),
        (zipped(), "no .xlsx workbook"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=rf"cohort\.csv: .*{message}"):
        read(content)


def test_a_folder_or_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="This is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8), st.sampled_from([",.", ";,", "\t."]))
def test_numbers_come_back_exactly(read, numbers, marks):
    frame = pd.DataFrame({"x": numbers, "half": 0.5})
    assert_frame_equal(
        read(frame.to_csv(index=False, sep=marks[0], decimal=marks[1])), frame, check_exact=True, check_dtype=False
    )


@given(st.lists(st.text('ab,;|"=+-@\n', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6))
def test_written_text_comes_back_unchanged(read, notes):
    frame = pd.DataFrame({"=note": notes, "n": -1})
    assert_frame_equal(read(csv_text(frame)), frame)


@given(st.lists(st.text('a01.,,;"\t -', max_size=6), max_size=6))
def test_any_text_gives_a_table_or_a_refusal(read, lines):
    try:
        frame = read("\n".join(lines))
    except InputError:
        return
    assert 0 < len(frame) < len(lines)
    assert len(frame.columns) > 0


def test_empty_rows_can_be_kept_in_their_places(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n,\n1,2\n,\n3,4\n,\n,\n")
    assert open_table(tmp_path / "a.csv", keep_empty_rows=True).frame["a"].fillna(0).tolist() == [0, 1, 0, 3]


def test_a_fault_far_down_is_found_on_its_own_line(read):
    rows = 'a,b\n"two\nlines",1\n\n' + "x,1\n" * 500
    for last, message in [
        ("x\n", "Line 505 has 1 cell"),
        ('x,"1\nx,1\n', "Line 505 cannot"),
        ('x,"1,234"', "line 505"),
    ]:
        with pytest.raises(InputError, match=message):
            read(rows + last)


CELLS = [
    "",
    "1",
    "0",
    "-2.5",
    "0.125",
    "1.234",
    "07",
    "1e3",
    "NA",
    " 4",
    "x",
    "inf",
    '"1,5"',
    '"a\n""b"',
    '"',
    "9" * 16,
]


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), max_size=4), st.sampled_from(",;"))
def test_the_quick_routes_give_what_the_thorough_ones_do(read, rows, delimiter):
    def outcome():
        try:
            frame = read("\n".join(delimiter.join(row) for row in [["a", "b"], *rows]))
        except InputError as error:
            return str(error)
        return frame.to_csv(), frame.dtypes.tolist()

    quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited._Text, "_quotes_are_regular", lambda _: False)
        patch.setattr(column_types, "_plain_numbers", lambda _: None)
        assert outcome() == quick
