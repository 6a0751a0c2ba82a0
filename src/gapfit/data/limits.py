"""How large a table may be. Each limit lies above real use, and is checked before the memory is spent."""

from gapfit.errors import InputError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000
MOST_LEVELS = 1_000
MOST_DRAWN_CELLS = 1_000_000_000
MOST_BYTES = 2_000_000_000
ALWAYS_UNPACKED = 100_000_000
MOST_PACKING = 200
"""Past `ALWAYS_UNPACKED` bytes, how many times its own size a file may unpack to. Real tables reach about 30."""


def check_shape(rows: int, columns: int) -> None:
    for count, most, things in [
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells"),
    ]:
        if count > most:
            raise InputError(
                f"The table has {count:,} {things}, and gapfit reads up to {most:,}. "
                "Export only the patients and columns that you need."
            )


def check_draws(draws: int, cells: int) -> None:
    if draws * cells > MOST_DRAWN_CELLS:
        raise InputError(
            f"{draws:,} imputations of this table would have {draws * cells:,} cells, and gapfit holds up to "
            f"{MOST_DRAWN_CELLS:,}. Ask for at most {MOST_DRAWN_CELLS // cells:,}."
        )


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"The table takes over {MOST_BYTES // 10**6:,} MB, the most that gapfit reads. "
            "Export only the patients and columns that you need."
        )


def check_unpacked(size: int, packed: int) -> None:
    check_bytes(size)
    if size > max(ALWAYS_UNPACKED, MOST_PACKING * packed):
        raise InputError(
            f"The file unpacks to over {MOST_PACKING} times its size, which a table of patients does not. "
            "If it is one, save it as plain CSV."
        )
