"""Checks of a cohort before anything is fitted, and a description of its gaps."""

from gapfit.audit.options import CohortOptions
from gapfit.audit.result import Audit, Finding, OpenQuestions, Question

__all__ = ["Audit", "CohortOptions", "Finding", "OpenQuestions", "Question"]
