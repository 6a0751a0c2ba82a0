"""gapfit's operations, each timed beside its fastest peer. `python -m benchmarks --help` says how."""

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
