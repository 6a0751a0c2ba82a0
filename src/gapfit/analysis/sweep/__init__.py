"""The analyses of a sweep of stacks."""

from gapfit.analysis.sweep.assembly import SweepAnalysis, analyse_sweep

__all__ = ["SweepAnalysis", "analyse_sweep"]
