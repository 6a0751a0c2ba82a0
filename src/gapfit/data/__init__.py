"""Tables at the edge: reading, writing, schema, outcome and the bundled cohorts."""
