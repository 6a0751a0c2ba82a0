"""The usual ways to write that a value is unknown, as `label_key` spells them."""

GAP_MARKS = {"?", "??", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "missing", "-99", "-999", "-9999"}
GAP_WORDS = {"-", "--", "none", "unknown", "unk", "nd", "not done", "not recorded", "not available"}
"""These can be real levels of a category, but not of a number or an outcome."""
UNKNOWN_OUTCOME = (GAP_MARKS | GAP_WORDS | {"-9", "99", "999", "9999"}) - {"none", "-", "--"}
