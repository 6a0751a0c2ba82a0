"""The example cohorts that come with gapfit. cohorts/CREDITS.md gives their sources and licences."""

from pathlib import Path

HEART = Path(__file__).parent / "cohorts" / "heart_uci_920.csv"
PBC = Path(__file__).parent / "cohorts" / "pbc.csv"
"""`time` is in days, and `status` is 0 for censored, 1 for a transplant and 2 for death."""
