"""A figure must put each value beside its own label."""

import numpy as np
import pandas as pd

from gapfit.report import cohort_figures, comparison_figures


def marks_by_row(axes):
    """Each row's label, with the legend entry and the position of its mark."""
    marks = [line for line in axes.lines if not line.get_label().startswith("_")]
    placed = {y: (line.get_label(), x) for line in marks for x, y in line.get_xydata()}
    return [(text.get_text(), placed.get(text.get_position()[1])) for text in axes.texts]


def test_contrasts_stand_under_their_own_reference(report):
    table = report("heart").analysis.contrasts
    drawn, heading = {}, None
    for label, mark in marks_by_row(comparison_figures.contrasts(table).axes[0]):
        if mark is None:
            heading = label
        else:
            drawn[heading, label] = mark
    assert drawn == {
        (f"Against {row.reference}", f"{row.strategy} with {row.learner}"): (
            row.standing.title(),
            row.difference,
        )
        for row in table.itertuples()
    }


def test_the_ranking_draws_each_candidates_difference_and_interval(report):
    table = report("heart").analysis.ranking
    axes = comparison_figures.ranking(table).axes[0]
    assert [(label, mark[1]) for label, mark in marks_by_row(axes)] == [
        (f"{row.strategy} with {row.learner}", row.difference) for row in table.itertuples()
    ]
    lines = sorted((y, low, high) for each in axes.collections for (low, y), (high, _) in each.get_segments())
    np.testing.assert_array_equal(np.array(lines)[:, 1:], table[["low", "high"]])


def test_the_upset_plot_marks_the_missing_columns_of_each_pattern():
    patterns = pd.DataFrame({"columns": [(), ("b",), ("a", "c")], "rows": [9, 5, 2]})
    dots, bars = cohort_figures.missing_patterns(patterns, ["a", "b"], others=True).axes
    assert {tuple(point) for point in dots.lines[1].get_xydata()} == {(1, 1), (2, 0), (2, 2)}
    assert [bar.get_height() for bar in bars.patches] == [9, 5, 2]
