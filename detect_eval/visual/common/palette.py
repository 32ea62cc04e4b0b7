"""The colours of outcomes and of models.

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

# Okabe and Ito's colours, the most distinct first, with indigo in place of their pale yellow.
MODELS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#000000")

INK = "#14161A"
PAPER = "#FFFFFF"


def rgb(color: str) -> Color:
    """'#FF8000' as (255, 128, 0)."""
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return red, green, blue
