"""gapfit's operations, each timed beside its fastest peer. `python -m benchmarks --help` says how."""
