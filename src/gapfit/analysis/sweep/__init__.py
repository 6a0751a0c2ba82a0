"""The analyses of a sweep of stacks."""
