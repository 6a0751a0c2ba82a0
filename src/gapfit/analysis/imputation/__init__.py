"""Checks of one imputed table: its accuracy on hidden cells, its distributions, and whether its chains settled."""
