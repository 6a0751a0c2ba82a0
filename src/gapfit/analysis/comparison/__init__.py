"""The analyses of a comparison: which candidate to recommend, how sure that is, and where it falls short."""
