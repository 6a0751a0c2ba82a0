"""Longer studies of accuracy or cost, each run as `python -m benchmarks NAME`."""
