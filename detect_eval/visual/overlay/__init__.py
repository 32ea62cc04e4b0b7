"""Hits, false alarms and misses, drawn on the images."""

from detect_eval.visual.overlay.picture import draw
from detect_eval.visual.overlay.sheets import contact_sheet
from detect_eval.visual.overlay.two_models import side_by_side

__all__ = ["contact_sheet", "draw", "side_by_side"]
