"""The analyses of a simulation study, one to a file. docs/analyses.md says what each needs and gives."""
