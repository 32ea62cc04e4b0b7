"""The colour of each outcome, shared by overlays, figures and the report.

Blue, vermilion and yellow differ in lightness as well as hue, so they stay apart under every kind of colour
blindness. Each takes black text, except FALSE_ALARM, which takes white.
"""

Color = tuple[int, int, int]

HIT = "#38B0FF"
FALSE_ALARM = "#DC3214"
MISS = "#FFD21F"
IGNORED = "#D2D2D2"

OUTCOMES = {"TP": HIT, "FP": FALSE_ALARM, "FN": MISS, "ignored": IGNORED}
"""By the `outcome` column of the match table."""

INK = "#14161A"
PAPER = "#FFFFFF"


def rgb(color: str) -> Color:
    """'#FF8000' as (255, 128, 0)."""
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return red, green, blue
