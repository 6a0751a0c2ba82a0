"""The example cohort that comes with gapfit. cohorts/CREDITS.md gives its source and licence."""

from pathlib import Path

HEART = Path(__file__).parent / "cohorts" / "heart_uci_920.csv"
