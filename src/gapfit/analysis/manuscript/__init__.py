"""The parts of a paper that follow from a comparison: its paragraphs, Table 1, a checklist and the equation."""
