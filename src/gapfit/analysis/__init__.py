"""Pure functions from what a study stored to tidy tables and plain sentences."""

from gapfit.analysis.choice import MARGIN
from gapfit.analysis.comparison import ComparisonAnalysis, analyse_comparison
from gapfit.analysis.verdict import Verdict

__all__ = ["MARGIN", "ComparisonAnalysis", "Verdict", "analyse_comparison"]
