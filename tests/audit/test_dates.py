import numpy as np
import pandas as pd
import pytest

from gapfit.audit.unusable import examine

DAYS = pd.date_range("2019-01-03 08:15", periods=24, freq="17D")
FORMS = [
    "%H:%M:%S",
    *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%Y. %m. %d.", "%d-%b-%y", "%d%b%Y"],
    *["%d %B %Y", "%B %d, %Y", "%A, %B %d, %Y", "%b-%y", "%d-%b", "%B %Y", "%Y-%m", "%m/%Y", "%Y-%b-%d", "%Y-W%W"],
    *["%Y-%m-%dT%H:%M:%SZ", "%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y%m%dT%H%M%S", "%Y年%m月%d日", "%d. März %Y"],
]


def kind(cells, name="seen"):
    finding = examine(pd.Series(list(cells) * 20, name=name), kept=False)[2]
    return finding and finding.kind


@pytest.mark.parametrize("form", FORMS)
def test_dates_in_any_spelling_are_no_predictor(form):
    assert kind(DAYS.strftime(form)) == "date"


def test_dates_as_numbers_are_no_predictor_unless_named_like_a_measurement():
    serial = (DAYS - pd.Timestamp("1899-12-30")).days
    assert kind(serial) == kind(DAYS.strftime("%Y%m%d").astype(int)) == "date"
    assert kind(serial, "income") is kind(np.arange(20, 60) * 1001) is kind(20_190_000 + np.arange(24) ** 3) is None


@pytest.mark.parametrize(
    "levels",
    [
        ["1 married", "2 separated", "3 decreased"],
        ["Genotype 16", "Genotype 18", "Genotype 31"],
        ["SET01", "SET02", "SET03"],
        ["18-39", "40-64", "65-99"],
        ["120/80", "130/85", "140/90"],
        ["1:10", "1:20", "1:40"],
        ["May", "June", "July"],
    ],
)
def test_categories_that_resemble_dates_stay(levels):
    assert kind(levels) is None
