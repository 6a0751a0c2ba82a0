"""What a file observed is neither lost, changed nor added to."""

import datetime
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import gapfit
from gapfit.data.columns import learn_column
from gapfit.data.output import write_table
from gapfit.data.reading import open_table, read_table
from gapfit.errors import InputError


def test_impute_makes_no_patients_of_spacers(tmp_path):
    rows = [f"P{row},{40 + row % 7},{row % 2 or ''}{row % 3 or ''}\n" for row in range(30)]
    (tmp_path / "clean.csv").write_text("".join(["id,age,dose\n", *rows]))
    (tmp_path / "spaced.csv").write_text("".join(["id,age,dose\n,,\n", *rows[:9], ",,\n", *rows[9:], ",,\n"]))
    clean, spaced = (gapfit.complete(tmp_path / name, "median").table for name in ("clean.csv", "spaced.csv"))
    assert len(spaced) == 30
    pd.testing.assert_frame_equal(spaced, clean)


@pytest.mark.parametrize("local", [False, True])
def test_text_is_written_back_as_typed_and_so_are_its_copies(tmp_path, capsys, local):
    (tmp_path / "a.csv").write_text('hiv,ticked,note\n+ve,"1,3",=A1\n-ve,"1,2,3",+f(A1)\n,,x\n')
    source = open_table(tmp_path / "a.csv")
    write_table(source.frame.fillna(source.frame.iloc[0]), None, source, local=local)
    assert capsys.readouterr().out == 'hiv,ticked,note\n+ve,"1,3",\'=A1\n-ve,"1,2,3",\'+f(A1)\n+ve,"1,3",x\n'


def test_a_signed_word_that_was_safe_stays_safe(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("hiv,n\n'+ve,1\n")
    write_table(read_table(tmp_path / "a.csv"), tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        source = open_table(tmp_path / name)
        write_table(source.frame, None, source)
        assert capsys.readouterr().out == "hiv,n\n'+ve,1\n"


def test_a_real_0_or_1_is_no_gap_because_of_how_its_label_starts(tmp_path):
    frame = pd.DataFrame({"origin": [0, 1, 0, 1], "packs": [0, 5, 20, 10], "mass": [0, 70, 80, 90]})
    labels = {"origin": {1: "Unknown primary"}, "packs": {0: "Not applicable (never smoked)"}, "mass": {0: "Unknown"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert read_table(tmp_path / "a.sav").isna().sum().tolist() == [0, 0, 1]


def test_yes_and_no_in_mixed_spellings_are_two_categories():
    cells = pd.Series(["yes", "TRUE", "1", "No", "0", "false", "yes"])
    assert learn_column(cells).encode(cells).tolist() == [1, 1, 1, 0, 0, 0, 1]


def test_an_assay_with_few_values_and_a_limit_is_no_category():
    with pytest.raises(InputError, match=r"'troponin' holds numbers, but also '<0.01' \(data row 2"):
        learn_column(pd.Series(["0.01", "<0.01", "0.02", "0.05"], name="troponin"))
    assert learn_column(pd.Series(["0", "1", "2", ">2"])).kind == "nominal"


def test_a_transport_file_in_another_encoding_says_how_to_read_it(tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({"site": ["Zxrich"]}), path)
    path.write_bytes(path.read_bytes().replace(b"Zxr", b"Z\xfcr"))
    with pytest.raises(InputError, match="--encoding windows-1252"):
        read_table(path)
    assert read_table(path, encoding="windows-1252")["site"].tolist() == ["Zürich"]


def test_a_workbook_of_excel_97_is_read():
    """The sheet has a title, an error cell for the second dose, and dates."""
    days = [datetime.datetime(2020, 1, 31), datetime.datetime(2021, 3, 4)]
    expected = pd.DataFrame({"id": ["007", "012"], "site": ["Zürich", "None"], "dose": [1.5, None], "seen": days})
    pd.testing.assert_frame_equal(read_table(Path(__file__).with_name("two_patients.xls")), expected, check_dtype=False)
