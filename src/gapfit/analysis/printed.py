"""Numbers as a page or a paper prints them."""

import math

UNDEFINED = "\N{EN DASH}"


def typeset(text: str) -> str:
    """Numbers with true minus signs."""
    return text.replace("-", "\N{MINUS SIGN}")


def fixed(value: float, decimals: int = 3) -> str:
    """A number with a true minus sign and no negative zero; a dash where it is undefined."""
    return UNDEFINED if math.isnan(value) else typeset(f"{value:z.{decimals}f}")


def interval(estimate: float, low: float, high: float, decimals: int = 3) -> str:
    """A table's cell, as in "0.812 (0.770 to 0.851)"; the estimate alone where the interval is undefined."""
    ends = "" if math.isnan(low) else f" ({fixed(low, decimals)} to {fixed(high, decimals)})"
    return fixed(estimate, decimals) + ends


def p_value(p: float) -> str:
    """Never rounded to zero, or across 0.05."""
    return "<0.001" if p < 0.001 else "0.049" if 0.049 < p < 0.05 else fixed(p)


def percent(share: float) -> str:
    """To one decimal, but never rounded to none or to all."""
    if math.isnan(share):
        return UNDEFINED
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
