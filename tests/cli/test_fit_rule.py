import pytest
from cohorts import table
from commands import gapfit


@pytest.mark.parametrize(("strategy", "drawn"), [("median", True), ("mice", False)])
def test_one_frugal_tree_is_printed_and_drawn(here, strategy, drawn):
    table(200).to_csv("cohort.csv", index=False)
    done = gapfit(f"gapfit fit cohort.csv --outcome died --strategy {strategy} --learner frugal-tree --out m.gapfit")
    assert done.code == 0
    assert (here / "m.gapfit.svg").exists() == ("The risk of died = 1:" in done.out) == drawn
    assert ("no one rule" in done.err) != drawn
