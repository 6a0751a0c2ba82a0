"""Numbers as a page or a paper prints them."""

import math

UNDEFINED = "\N{EN DASH}"


def fixed(value: float, decimals: int = 3) -> str:
    """A number with a true minus sign and no negative zero; a dash where it is undefined."""
    return UNDEFINED if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    """To one decimal, but never rounded to none or to all."""
    if math.isnan(share):
        return UNDEFINED
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
