"""Figures and offline HTML from tables. No statistic is computed here."""

from gapfit.report.cohort import write_profile_report
from gapfit.report.comparison import RunFacts, write_comparison_report
from gapfit.report.simulation import write_simulation_report

__all__ = ["RunFacts", "write_comparison_report", "write_profile_report", "write_simulation_report"]
