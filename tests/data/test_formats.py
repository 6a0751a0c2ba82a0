"""Each format gives the frame of the clean CSV, and takes a table back unchanged."""

import datetime
import gzip
import io
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from gapfit.data import limits
from gapfit.data.frames import as_frame
from gapfit.data.output import check_output, write_table
from gapfit.data.reading import open_table, read_table
from gapfit.data.workbook_writing import write_workbook
from gapfit.errors import DataWarning, InputError
from gapfit.impute import make_imputer

nan = np.nan
CLEAN = pd.DataFrame(
    {
        "code": ["007", "012", "100", "008"],
        "age": [61, 47, 53, 70],
        "site": ["Zürich", "None", nan, "=1+1"],
        "dose": [1.234, nan, 0.1 + 0.2, -2e-9],
    }
)
WRITTEN = ["csv", "tsv", "csv.gz", "xlsx", "parquet", "sav", "dta"]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, [None if cell != cell else cell for cell in row])
    return path


def saved(frame, path):
    """By the format's own library, and not by gapfit."""
    writers = {
        ".csv": lambda: frame.to_csv(path, index=False),
        ".gz": lambda: frame.to_csv(path, index=False),
        ".xlsx": lambda: workbook(path, data=[list(frame), *frame.to_numpy(object).tolist()]),
        ".parquet": lambda: frame.to_parquet(path),
        ".sav": lambda: pyreadstat.write_sav(frame, path),
        ".zsav": lambda: pyreadstat.write_sav(frame, path, compress=True),
        ".dta": lambda: frame.to_stata(path, write_index=False, version=118),
        ".xpt": lambda: pyreadstat.write_xport(frame, path),
    }
    writers[path.suffix]()
    return path


def pipe(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "xlsx", "parquet", "sav", "zsav", "dta", "xpt"])
def test_every_format_gives_the_clean_frame_from_a_file_or_stdin(tmp_path, monkeypatch, extension):
    messy = CLEAN.assign(site=[" Zu\N{COMBINING DIAERESIS}rich ", "None", "N/A", "=1+1"], age=["61", "47 ", "53", "70"])
    path = saved(
        messy.rename(columns={"age": "age " if extension in ("xlsx", "parquet") else "age"}),
        tmp_path / f"a.{extension}",
    )
    assert_frame_equal(read_table(path), CLEAN, rtol=1e-15, atol=0)
    pipe(monkeypatch, path.read_bytes())
    assert_frame_equal(read_table("-"), read_table(path), check_exact=True)


@pytest.mark.parametrize("target", WRITTEN)
@pytest.mark.parametrize("origin", ["csv", "xlsx", "parquet", "sav", "dta"])
def test_cells_are_unchanged_from_any_format_to_any_other(tmp_path, origin, target):
    table = CLEAN.assign(mrn=[10**14 + 1, 2.0, 3, 4], key=[str(2**60 + k) for k in range(4)])
    source = open_table(saved(table, tmp_path / f"in.{origin}"), text=["mrn"])
    assert source.frame["mrn"][0].removesuffix(".0") == "100000000000001"
    changed = source.frame.fillna({"site": "Bern", "dose": 1 / 3})
    changed.loc[0, "code"] = nan
    stacked = pd.concat([source.frame, changed]).assign(draw=[0] * 4 + [1] * 4)
    write_table(stacked, tmp_path / f"out.{target}", source)
    assert_frame_equal(
        read_table(tmp_path / f"out.{target}", ["mrn"]), stacked.reset_index(drop=True), check_exact=True
    )


@pytest.mark.parametrize("target", ["xlsx", "parquet", "sav", "dta"])
@pytest.mark.parametrize("origin", ["xlsx", "parquet", "sav", "dta"])
def test_dates_stay_dates(tmp_path, origin, target):
    days = pd.to_datetime(["2020-02-29", "1951-12-31", "2001-01-01"]).as_unit("us")
    table = pd.DataFrame({"day": days, "moment": days + pd.Timedelta("10:30:15"), "n": [1, 2, 3]})
    source = open_table(saved(table, tmp_path / f"in.{origin}"))
    assert_frame_equal(source.frame, table, check_dtype=False)
    table.loc[1, ["day", "moment"]] = pd.NaT
    write_table(table, tmp_path / f"out.{target}", source)
    assert_frame_equal(read_table(tmp_path / f"out.{target}").astype(object), table.astype(object))


@pytest.mark.parametrize(
    ("extension", "display", "number"),
    [("dta", "%tdDD/NN/CCYY", 21915), ("dta", "%tm", 720), ("dta", "%tq", 240), ("sav", "MOYR8", 13_797_216_000)],
)
def test_rarer_date_formats_are_no_numbers(tmp_path, extension, display, number):
    write = getattr(pyreadstat, f"write_{extension}")
    write(pd.DataFrame({"seen": [number, nan]}), tmp_path / "a", variable_format={"seen": display})
    assert read_table(tmp_path / "a")["seen"].tolist() == [pd.Timestamp("2020-01-01"), pd.NaT]


@pytest.mark.parametrize("extension", ["dta", "parquet"])
def test_single_precision_reads_as_typed_and_is_written_as_stored(tmp_path, extension):
    table = pd.DataFrame({"lab": np.array([0.1, 999.9, nan], "float32")})
    source = open_table(saved(table, tmp_path / f"a.{extension}"))
    assert source.frame["lab"][:2].tolist() == [0.1, 999.9]
    write_table(source.frame.fillna(0.5), tmp_path / "b.dta", source)
    assert pd.read_stata(tmp_path / "b.dta")["lab"].tolist() == table["lab"].fillna(0.5).tolist()


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "count": pa.array([1, None, 3]),
        "smoker": pa.array([True, None, False]),
        "price": pa.array([Decimal("1.250"), None, Decimal("3.125")]),
        "icd": pa.array(["250.10", None, "401.9"]),
        "stage": pa.array(pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True)),
        "key": pa.array([2**60 + 1, None, 5]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    source = open_table(tmp_path / "a.parquet")
    assert source.frame.iloc[0].tolist() == [1, True, 1.25, 250.1, "low", str(2**60 + 1)]
    write_table(source.frame.fillna({"count": 2, "smoker": True, "icd": 401.9}), tmp_path / "b.parquet", source)
    written = pq.read_table(tmp_path / "b.parquet")
    changed = {"count": [1, 2, 3], "smoker": [True, True, False], "icd": ["250.10", "401.9", "401.9"]}
    assert written.to_pydict() == pa.table(columns).to_pydict() | changed
    assert (written["count"].type, written["stage"].type.ordered) == (pa.int64(), True)


def test_parquet_from_polars_is_read(tmp_path):
    pl.from_pandas(CLEAN).with_columns(pl.col("site").cast(pl.Categorical)).write_parquet(tmp_path / "a")
    assert_frame_equal(read_table(tmp_path / "a"), CLEAN)


@pytest.mark.parametrize("extension", WRITTEN)
def test_long_text_comes_back_whole(tmp_path, extension):
    table = pd.DataFrame({"note": ["é" * 3000, 'a, "b"\n血压', nan], "n": [2**31, -(2**31), 0]})
    write_table(table, tmp_path / f"a.{extension}")
    assert_frame_equal(read_table(tmp_path / f"a.{extension}"), table)


def test_a_pandas_index_in_parquet_is_an_unnamed_first_column(tmp_path):
    CLEAN.set_axis([5, 9, 7, 2]).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").iloc[:, 0].to_dict() == pd.Series([5, 9, 7, 2], name="row_id").to_dict()


def test_a_sheet_is_read_as_people_lay_it_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("notes").write_column(0, 0, ["Exported by the registry", "Do not edit"])
        sheet = book.add_worksheet("cohort")
        sheet.write(1, 1, "Cohort A")
        sheet.write_row(3, 1, ["site", "crp", None, "mass", "smoker"])
        sheet.merge_range(4, 1, 5, 1, "Bern")
        sheet.write_row(4, 2, [1.234, None, "70,5", True])
        sheet.write_row(5, 2, ["<0.01", None, 81.125, "NA"])
        sheet.write_row(7, 1, ["Sion", 3, None, None, False])
        sheet.write_formula(7, 4, "=1/0", None, "#DIV/0!")
    columns = {"site": ["Bern", "Bern", "Sion"], "crp": ["1.234", "<0.01", "3"], "mass": [70.5, 81.125, nan]}
    expected = pd.DataFrame(columns).assign(smoker=pd.array([True, None, False]))
    source = open_table(tmp_path / "a.xlsx")
    assert_frame_equal(source.frame, expected)
    write_table(source.frame.fillna({"mass": 75}), tmp_path / "b.xlsx", source)
    rows = CalamineWorkbook.from_path(tmp_path / "b.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[1:3] for row in rows[1:]] == [[1.234, "70,5"], ["<0.01", 81.125], [3, 75]]


def test_a_formula_without_its_value_is_no_gap(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["bmi", 22])
        sheet.write_formula("A3", "=70/3", None, "")
    with pytest.raises(InputError, match=r"Cell A3 .* never calculated"):
        read_table(tmp_path / "a.xlsx")


def test_several_sheets_that_could_be_the_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", first=[["a", "b"], [1, 2]], second=[["a", "b"], [3, 4]], notes=[["read me"]])
    with pytest.raises(InputError, match=r"'first' \(2 rows\), 'second' \(2 rows\)\. Name one with --sheet"):
        read_table(path)
    assert [read_table(path, sheet=sheet)["a"][0] for sheet in ("Second", 1, "2")] == [3, 1, 3]
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read_table(path, sheet="secnd")
    with pytest.raises(InputError, match="no Excel workbook"):
        read_table(saved(CLEAN, tmp_path / "a.csv"), sheet="first")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "b"], [1.5, 2], [2.5, "1,234"]], "'b' has '1,234' on row 3"),
        ([["Title"], ["a", "b", "a"], [1, 2, 3]], r"named 'a' on row 2 \(columns 1, 3\)"),
        ([[61, 1.5], [47, 2.5]], "no header: row 1"),
        ([["a", "b"], ["x", 1], ["y", 2], ["Total", 3]], "Row 4 starts with 'Total'"),
        ([], "empty"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_row(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook(tmp_path / "a.xlsx", data=rows))


def test_another_encoding_is_read_when_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes("\n".join(["город", "Тверь"]).encode("cp1251"))
    assert read_table(path, encoding="cp1251").to_dict("list") == {"город": ["Тверь"]}
    for encoding, message in [("utf-8", "Line 1 is not text in utf-8"), ("klingon", "no encoding"), ("hex", "no enc")]:
        with pytest.raises(InputError, match=message):
            read_table(path, encoding=encoding)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "sav"])
def test_a_redcap_export_is_refused_only_where_rows_repeat(tmp_path, extension):
    table = pd.DataFrame({"record_id": [1, 1, 2], "redcap_repeat_instance": [nan, 1, nan], "age": [61, nan, 47]})
    with pytest.raises(InputError, match=r"REDCap.* (line 3|row 3|data row 2) .*'record_id'.*'redcap_repeat_instance'"):
        read_table(saved(table, tmp_path / f"a.{extension}"))
    assert len(read_table(saved(table[1:], tmp_path / f"a.{extension}"))) == 2


@pytest.mark.parametrize("extension", WRITTEN)
def test_a_patient_with_nothing_observed_is_still_there_when_read_back(tmp_path, extension):
    table = pd.DataFrame({"a": [1, nan, 2, nan, nan], "b": ["x", nan, "y", nan, nan]})
    write_table(table, tmp_path / f"a.{extension}")
    assert_frame_equal(read_table(tmp_path / f"a.{extension}"), table)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_local_text_keeps_its_delimiter_and_row_numbers(tmp_path, capsys, delimiter):
    (tmp_path / "a").write_text("a,b\n1,5,x\n2,,y\n".replace(",", delimiter))
    source = open_table(tmp_path / "a")
    write_table(source.frame.fillna(7), None, source, local=True)
    assert capsys.readouterr().out == ",a,b\n1,5,x\n2,7,y\n".replace(",", delimiter)
    write_table(source.frame, tmp_path / "b.csv", source, local=True)
    assert (tmp_path / "b.csv").read_text()[0] == delimiter.replace("\t", ",")


def test_a_column_of_moments_has_one_spelling_in_csv(capsys):
    write_table(pd.DataFrame({"seen": pd.to_datetime(["2020-01-01 00:00", None, "2020-01-02 10:30"])}), None)
    assert capsys.readouterr().out == "seen\n2020-01-01 00:00:00\nNA\n2020-01-02 10:30:00\n"


def test_new_numbers_in_csv_are_spelled_like_their_neighbours(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("a,b,c,d\n2.25,64.0,64,?\n3.00,NA,,x\n,65.0,1e2,\n")
    source = open_table(tmp_path / "a.csv")
    filled = source.frame.fillna({"a": 1.5, "b": 63, "c": 63})
    write_table(filled, None, source)
    assert capsys.readouterr().out == "a,b,c,d\n2.25,64.0,64,?\n3.00,63.0,63,x\n1.50,65.0,1e2,\n"
    write_table(filled, "-", source, gap="NA")
    assert [line.split(",")[3] for line in capsys.readouterr().out.split()] == ["d", "NA", "x", "NA"]


@pytest.mark.parametrize(
    ("extension", "valid"),
    [
        ("sav", ["blood_pressure_2", "blood_pressure", "d.time", "v_2nd", "v_by", "in", "Age", "age_2", "x" * 40]),
        ("dta", ["blood_pressure_2", "blood_pressure", "d_time", "v_2nd", "by", "v_in", "Age", "age", "x" * 32]),
    ],
)
def test_names_that_a_format_cannot_hold_are_changed_aloud_and_kept_as_labels(tmp_path, extension, valid):
    names = ["blood pressure", "blood_pressure", "d.time", "2nd", "by", "in", "Age", "age", "x" * 40]
    with pytest.warns(DataWarning, match="'blood pressure' as 'blood_pressure_2'"):
        write_table(pd.DataFrame([range(9)], columns=names), tmp_path / f"a.{extension}")
    frame, facts = getattr(pyreadstat, f"read_{extension}")(tmp_path / f"a.{extension}")
    assert frame.iloc[0].to_dict() == dict(zip(valid, range(9), strict=True))
    assert [label or name for label, name in zip(facts.column_labels, valid, strict=True)] == names


@pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")
@given(st.lists(st.text(max_size=40) | st.sampled_from(["str5", "_N", "ALL", "a.", "²"]), min_size=1, max_size=4))
def test_any_names_can_be_written(tmp_path_factory, names):
    for path in (tmp_path_factory.getbasetemp() / f"names.{extension}" for extension in ("sav", "dta")):
        write_table(pd.DataFrame([range(len(names))], columns=names), path)
        assert read_table(path).iloc[0].to_dict() == {name: j for j, name in enumerate(check_output(path, names))}


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("a.sas7bdat", 1, "End the name in"), ("a.xslx", 1, "End the name in"), ("a.xlsx", 2**20, "Excel holds")],
)
def test_an_output_that_cannot_be_written_is_refused_beforehand(name, rows, message):
    with pytest.raises(InputError, match=message):
        check_output(name, ["a"], rows)


def test_no_name_or_value_is_a_formula_or_link_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=A1}", "@SUM(A1)", "https://example.org", "<r><t>a</t></r>", "<r></c><f>1</f></r>"]
    write_table(pd.DataFrame([texts], columns=texts), tmp_path / "a.xlsx")
    assert CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(
        0, load_merged_cells=False
    ).to_python() == [texts, texts]
    xml = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml
    assert b"hyperlink" not in xml


def test_a_workbook_of_tables_has_legal_sheets_and_the_same_bytes_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr("gapfit.data.workbook_writing.MOST_SHEET_ROWS", 2)
    table = pd.DataFrame({"x": [np.inf, nan, 1.5], "y": [(1, 2), np.int64(3), datetime.date(1850, 1, 1)]})
    for name in "ab":
        write_workbook({"a/b" + "c" * 40: table, "none": pd.DataFrame()}, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    book = CalamineWorkbook.from_filelike(io.BytesIO((tmp_path / "a").read_bytes()))
    assert {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()[1:] for name in book.sheet_names
    } == {
        "a_b" + "c" * 28: [["inf", "(1, 2)"], ["", 3]],
        "a_b" + "c" * 26 + " 2": [[1.5, "1850-01-01"]],
        "none": [],
    }


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta", "xpt"])
@pytest.mark.parametrize(("limit", "things"), [("ROWS", "rows"), ("COLUMNS", "columns"), ("CELLS", "cells")])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, extension, limit, things):
    monkeypatch.setattr(limits, f"MOST_{limit}", 3)
    with pytest.raises(InputError, match=f"{things}, and gapfit reads up to 3"):
        read_table(saved(CLEAN, tmp_path / f"a.{extension}"))


def test_a_small_file_that_would_fill_the_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 10**6)
    monkeypatch.setattr(limits, "MOST_BYTES", 10**7)
    (tmp_path / "gzip").write_bytes(gzip.compress(b"a\n" + b"1" * 5 * 10**6))
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 5 * 10**6)
    with xlsxwriter.Workbook(tmp_path / "stray") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "age")
        sheet.write("XFD1048576", "x")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(2000, "int32"), ["x" * 10**4])
    pq.write_table(pa.table({"note": repeated}), tmp_path / "parquet")
    causes = {"gzip": "unpacks to", "zip": "unpacks to", "stray": "column XFD and row 1,048,576", "parquet": "10 MB"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / name)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    extensions = ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta", "xpt"]
    return [saved(CLEAN, folder / f"a.{extension}") for extension in extensions]


@settings(max_examples=200)
@given(st.randoms(use_true_random=False))
def test_a_damaged_file_gives_a_table_or_a_refusal(samples, random):
    sample = random.choice(samples)
    data = bytearray(sample.read_bytes())
    for _ in range(random.randint(0, 4)):
        data[random.randrange(len(data))] = random.randrange(256)
    damaged = sample.with_name("damaged")
    damaged.write_bytes(data[: random.choice([len(data), random.randrange(len(data))])])
    try:
        frame = read_table(damaged)
    except InputError as error:
        frame = None if str(error).startswith(f"{damaged}: ") else pd.DataFrame()
    assert frame is None or frame.size > 0


@pytest.mark.parametrize("extension", ["csv.gz", "xlsx", "parquet", "sav", "dta", "xpt"])
def test_half_a_file_is_not_half_a_cohort(tmp_path, extension):
    path = saved(
        pd.DataFrame(np.random.default_rng(0).random((500, 2)), columns=["a", "b"]), tmp_path / f"a.{extension}"
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path)


def test_polars_and_numpy_tables_keep_their_gaps():
    table = pl.DataFrame({"age": [61, None, 47], "stage": pl.Series(["I", "II", None], dtype=pl.Enum(["I", "II"]))})
    assert as_frame(table).isna().sum().tolist() == [1, 1]
    filled = make_imputer("mean").fit_transform(table)
    assert (type(filled), filled["age"].to_list()) == (pl.DataFrame, [61, 54, 47])
    assert as_frame(np.ma.masked_equal([[1, -9], [3, 4]], -9)).isna().sum().tolist() == [0, 1]
    assert as_frame(np.array([(1, 2.5)], "i8,f8")).to_dict("list") == {"f0": [1], "f1": [2.5]}
