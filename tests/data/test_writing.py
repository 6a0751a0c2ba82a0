import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapfit.data.cells import as_text
from gapfit.data.writing import csv_text, write_atomically, write_csv
from gapfit.errors import InputError


def cells_of(frame):
    return list(csv.reader(io.StringIO(csv_text(frame), newline="")))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_text_that_would_be_a_formula_is_guarded_in_cells_and_names(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert cells_of(frame) == [[f"'{text}"], [f"'{text}"]]
    assert frame.iloc[0, 0] == text


def test_numbers_and_gaps_are_written_as_they_are():
    frame = pd.DataFrame({"a": [-1.5, None], "b": ["-2e-3", "<1"], "c": pd.Series([-3, None], dtype=object)})
    assert csv_text(frame) == "a,b,c\n-1.5,-2e-3,-3\n,<1,\n"


@given(st.lists(st.text('=+@,"\r\n\t a'), min_size=1, max_size=5))
def test_no_text_breaks_out_of_its_cell(texts):
    rows = cells_of(pd.DataFrame({"note": texts, "n": 1}))
    assert [row[1] for row in rows[1:]] == ["1"] * len(texts)
    assert not any(row[0].lstrip().startswith(("=", "+", "@")) for row in rows if row[0].strip("+ "))


def test_signs_alone_are_written_as_they_are():
    assert csv_text(pd.DataFrame({"protein": ["+", "++", "-", "+/-"]})) == "protein\n+\n++\n-\n+/-\n"


def test_a_file_gets_its_folder_and_ordinary_permissions(tmp_path):
    path = tmp_path / "new" / "table.csv"
    write_csv(pd.DataFrame({"größe": [1]}), path)
    (tmp_path / "plain").touch()
    assert path.read_bytes() == "größe\n1\n".encode()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert list(path.parent.iterdir()) == [path]


def test_a_private_file_stays_private_when_replaced(tmp_path):
    path = tmp_path / "table.csv"
    path.touch(0o600)
    write_atomically(path, b"later")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"later", 0o600)


def test_a_full_disk_leaves_the_earlier_file_and_no_draft(tmp_path, monkeypatch):
    path = tmp_path / "model.gapfit"
    path.write_bytes(b"earlier")

    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match=r"model\.gapfit: No space left"):
        write_atomically(path, b"later")
    assert path.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_atomically(tmp_path, b"data")


@pytest.mark.parametrize("gap", [None, pd.NA, np.nan, np.float32("nan")])
def test_any_kind_of_gap_among_words_is_a_blank(gap):
    assert as_text(pd.Series([" a", gap], dtype=object)).to_pylist() == ["a", ""]
