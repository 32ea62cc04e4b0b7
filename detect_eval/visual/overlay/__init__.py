"""Hits, false alarms and misses, drawn on the images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detect_eval.visual.overlay.picture import draw
    from detect_eval.visual.overlay.sheets import contact_sheet
    from detect_eval.visual.overlay.two_models import side_by_side

__all__ = ["contact_sheet", "draw", "side_by_side"]

_MODULES = {"contact_sheet": "sheets", "draw": "picture", "side_by_side": "two_models"}


def __getattr__(name: str) -> Any:
    """On first use, so that scenes, examples and file names serve where OpenCV cannot load."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
