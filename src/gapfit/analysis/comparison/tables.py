"""Collecting the tables of analyses."""

import pandas as pd


def tables_of(*analyses: object) -> dict[str, pd.DataFrame]:
    """Every table, by the name of its attribute. An analysis that is None has none."""
    found = [vars(analysis) for analysis in analyses if analysis is not None]
    return {name: value for each in found for name, value in each.items() if isinstance(value, pd.DataFrame)}
