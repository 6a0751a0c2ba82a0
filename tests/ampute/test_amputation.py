import io
import logging

import numpy as np
import pandas as pd
import pytest
import typer
from pandas.testing import assert_frame_equal

from gapfit.api.amputation import ampute
from gapfit.cli.ampute import ampute as command
from gapfit.errors import InputError

ROWS = 300


@pytest.fixture
def typed():
    """A cohort as someone typed it."""
    rng = np.random.default_rng(0)
    columns = {
        "code": [f"{k:03}" for k in range(ROWS)],
        "patient_id": rng.permutation(90_000)[:ROWS],
        "seen": pd.date_range("2020-01-01", periods=ROWS).strftime("%Y-%m-%d"),
        "note": [f"came back, on day {k} of treatment" for k in range(ROWS)],
        "age": rng.integers(40, 90, ROWS),
        "sodium": rng.choice(["135", "140", "141", "NA", ""], ROWS),
        "lab": rng.choice(["1.50", "2", "0.30000000000000004", "1e-3"], ROWS),
        "sex": rng.choice(["f", "m"], ROWS),
        "died": rng.integers(2, size=ROWS),
    }
    return pd.DataFrame(columns).astype(str)


@pytest.fixture
def file(typed, tmp_path):
    typed.to_csv(tmp_path / "cohort.csv", index=False)
    return tmp_path / "cohort.csv"


def cells(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_a_file_keeps_every_other_cell_as_typed_and_loses_measurements_only(typed, file, capsys):
    result = ampute(file, "mcar", 0.3)
    result.write(None)
    written = cells(capsys.readouterr().out)
    changed = written != typed
    assert_frame_equal(changed, result.hidden)
    assert set(written.to_numpy()[changed]) == {""}
    observed = (~typed[["age", "sodium", "lab"]].isin(["", "NA"])).sum()
    assert changed.columns[changed.any()].tolist() == observed.index.tolist()
    assert result.rates.to_dict() == (changed.sum() / observed).dropna().to_dict()
    assert result.rate == changed.sum().sum() / observed.sum() == pytest.approx(0.3, abs=0.05)


def test_decimal_commas_are_written_as_points(tmp_path):
    (tmp_path / "eu.csv").write_text("lab;count;age\n1,5;1.234;63\n2,25;2.000,5;70\n3;;81\n")
    result = ampute(tmp_path / "eu.csv", "mcar", 0.01, columns="age")
    result.write(tmp_path / "gaps.csv")
    assert (tmp_path / "gaps.csv").read_text() == "lab,count,age\n1.5,1234,63\n2.25,2000.5,70\n3,,81\n"


def test_a_frame_keeps_its_index_its_types_and_its_other_values():
    rng = np.random.default_rng(1)
    columns = {
        "count": 2**60 + rng.integers(9, size=ROWS),
        "smoker": rng.random(ROWS) < 0.3,
        "stage": pd.Categorical(rng.choice(list("abc"), ROWS), ordered=True),
        "lab": rng.normal(size=ROWS).astype("float32"),
    }
    frame = pd.DataFrame(columns, index=np.arange(ROWS) // 2)
    before = frame.copy()
    result = ampute(frame, "mnar", 0.3, columns=list(frame))
    assert_frame_equal(frame, before)
    assert_frame_equal(result.table.isna(), result.hidden)
    assert result.table.dtypes.astype(str).tolist() == ["Int64", "boolean", "category", "float32"]
    for name, hidden in result.hidden.items():
        assert result.table[name][~hidden].tolist() == frame[name][~hidden].tolist()


def test_a_frame_keeps_its_attributes():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["sbp", "crp"])
    frame.attrs["ward"] = "north"
    assert ampute(frame, "mcar", 0.3).table.attrs == {"ward": "north"}


@pytest.mark.parametrize("kind", ["int64", "float32", "Int64", "object", "category", "datetime64[s]"])
def test_editing_the_result_leaves_the_callers_frame_alone(kind):
    frame = pd.DataFrame({"lab": np.linspace(1, 2, 20), "spared": np.arange(20)}).astype({"spared": kind})
    original, table = frame.copy(), ampute(frame, "mcar", 0.3, ["lab"]).table
    table.iloc[0, 1] = table.iloc[1, 1]
    assert_frame_equal(frame, original)


def test_the_names_true_and_false_select_columns_and_not_rows():
    frame = pd.DataFrame({True: np.linspace(1, 2, 20), False: np.linspace(3, 5, 20)})
    assert ampute(frame, "mcar", 0.5, [False]).hidden.any().tolist() == [False, True]


def test_a_category_or_a_date_can_drive(typed, file):
    for driver, higher in [("sex", typed.sex == "m"), ("seen", typed.index >= ROWS / 2)]:
        result = ampute(file, "mar", 0.3, driver=driver)
        assert result.driver == driver
        assert result.hidden.age[higher].mean() > 3 * result.hidden.age[~higher].mean()


def test_the_default_driver_is_reported_and_not_masked(file):
    result = ampute(file, "mar", 0.3)
    assert (result.driver, result.rates["age"]) == ("age", 0)
    assert result.rate == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"driver": "age"}, "takes no driver"),
        ({"columns": ["sodum"]}, "Did you mean 'sodium'"),
        ({"columns": ["note"]}, "free text"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(file, options, message):
    with pytest.raises(InputError, match=message):
        ampute(file, "mcar", 0.3, **options)


@pytest.mark.parametrize("kept", [np.s_[:, :4], np.s_[:0, :]])
def test_a_table_with_nothing_to_mask_is_refused(typed, kept):
    with pytest.raises(InputError, match="no measurement or category"):
        ampute(typed.iloc[kept], "mcar", 0.3)


def run(file, *options):
    app = typer.Typer()
    app.command()(command)
    app([str(file), "--mechanism", "mar", "--rate", "0.2", *map(str, options)], standalone_mode=False)


def test_the_command_prints_what_it_would_save_and_logs_the_rates(typed, file, tmp_path, capsys, caplog):
    caplog.set_level(logging.INFO, "gapfit")
    options = ["--columns", "sex,lab", "--driver", "age"]
    run(file, *options)
    printed = capsys.readouterr().out
    changed = (cells(printed) != typed).mean()
    assert changed.index[changed > 0].tolist() == ["lab", "sex"]
    assert f"{changed['lab']:.1%}  lab" in caplog.text
    for seed in (0, 1):
        run(file, *options, "--seed", seed, "--out", tmp_path / "gaps.csv")
        assert ((tmp_path / "gaps.csv").read_text() == printed) == (seed == 0)


def test_the_command_never_overwrites_its_input(file):
    before = file.read_bytes()
    with pytest.raises(InputError, match="never overwrites"):
        run(file, "--out", file)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "columns", "driver"), [("AGE", None, "AGE"), ("Age", ["sex"], "Age"), ("years", ["sex", "lab"], "lab")]
)
def test_extremes_is_driven_by_age_or_else_by_a_number(name, columns, driver):
    frame = pd.DataFrame({"sex": ["f", "m"] * 300, "lab": np.sin(range(600)), name: np.arange(600) // 10 + 20})
    result = ampute(frame, "extremes", 0.3, columns)
    middle, lost = frame[driver].between(*frame[driver].quantile([0.25, 0.75])), result.hidden.any(axis=1)
    assert result.driver == driver
    assert lost[~middle].mean() > 2.5 * lost[middle].mean()
