"""Figures and offline HTML from tables. No statistic is computed here."""
