"""From records to tables, against R's analysis of the same scores."""

import pandas as pd
import pytest
from analysis.simulation.small_studies import one, planted, rows, run

NAMES = {"s1": "mean", "s2": "median", "s3": "knn", "s4": "mice"}
RATES = {"r10": 0.1, "r30": 0.3, "r50": 0.5}


@pytest.fixture(scope="module")
def analyse(oracle_folder):
    known = pd.read_csv(oracle_folder / "results.csv")
    known = known.assign(repeat=known["seed"] - 1, strategy=known["strategy"].map(NAMES), rate=known["rate"].map(RATES))

    def analysis(mechanisms, rates, **settings):
        arm = {"mechanisms": mechanisms, "rates": rates, "strategies": list(NAMES.values()), "learners": ["logistic"]}
        # The second arm repeats some records, which must not be counted twice.
        result = run({"main": arm, "again": arm | {"strategies": ["mean"]}}, repeats=15)
        auc = result.records.merge(known, "left", on=["repeat", "strategy", "mechanism", "rate"])["auc"]
        return planted(result, settings, auroc=auc, brier=1 - auc)

    return analysis


@pytest.fixture(scope="module")
def whole(analyse):
    return analyse(["mcar", "mar", "mnar"], [0.5, 0.1, 0.3]).tables


def assert_anova(table, expected):
    assert set(table["term"]) == {term["term"] for term in expected}
    for term in expected:
        found = one(table, term=term["term"])
        ours = [found[key] for key in ("df1", "df2", "f", "p_uncorrected", "epsilon", "p", "partial_eta2")]
        assert ours == pytest.approx(
            [term[key] for key in ("df1", "df2", "f", "p", "gg_epsilon", "gg_p", "partial_eta2")]
        )


def test_three_way_anova(whole, oracle):
    assert_anova(whole["anova"], oracle["comparison"]["anova_three_way"])


def test_the_posteriors_of_the_strategies(whole, oracle):
    expected = oracle["comparison"]["mixed_reml"]
    for code in ("s2", "s3", "s4"):
        found, error = one(whole["posterior"], metric="auroc", strategy=NAMES[code]), expected["se"][f"strategy{code}"]
        assert found["mean"] == pytest.approx(expected["fixed"][f"strategy{code}"], abs=0.15 * error)
        assert found["sd"] == pytest.approx(error, rel=0.1)


def test_one_mechanism_gives_the_two_way_anova(analyse, oracle):
    assert_anova(analyse(["mar"], [0.1, 0.3, 0.5]).tables["anova"], oracle["comparison"]["anova_two_way"])


def test_friedman_and_nemenyi_of_one_condition_among_nine(whole, oracle):
    from statsmodels.stats.multitest import multipletests

    expected, found = oracle["comparison"]["friedman"], one(whole["friedman"], mechanism="mar", rate=0.3)
    assert (found["statistic"], found["p"], found["repeats"]) == pytest.approx((expected["chisq"], expected["p"], 15))
    assert list(whole["friedman"]["p_holm"]) == pytest.approx(multipletests(whole["friedman"]["p"], method="holm")[1])
    for pair in expected["nemenyi"]:
        found = one(whole["nemenyi"], mechanism="mar", rate=0.3, strategy=NAMES[pair["a"]], against=NAMES[pair["b"]])
        assert found["p"] == pytest.approx(pair["p"])


@pytest.mark.parametrize("metric", ["auroc", "brier"])
def test_ranks_and_paired_tests_whichever_way_the_metric_points(analyse, oracle, metric):
    tables, expected = analyse(["mar"], [0.3], metric=metric).tables, oracle["comparison"]
    for code, rank in expected["friedman"]["mean_rank"].items():
        found = one(tables["mean_ranks"], strategy=NAMES[code])
        assert (found["mean_rank"], found["critical_difference"]) == pytest.approx(
            (rank, expected["friedman"]["critical_difference"])
        )
    paired = rows(tables["paired"], metric=metric, strategy="mice")
    for ranks, margins in zip(expected["wilcoxon_exact"], expected["tost"], strict=True):
        if ranks["b"] == "s4":
            found, way = one(paired, against=NAMES[ranks["a"]]), -1 if metric == "auroc" else 1
            assert (found["p"], found["p_equivalence"]) == pytest.approx((ranks["p"], margins["p"]))
            assert found["difference"] == pytest.approx(way * margins["difference"])
    assert list(paired["verdict"]) == ["better"] * 3
    assert set(tables["paired"].dropna(subset="p_equivalence")["metric"]) == {metric}
