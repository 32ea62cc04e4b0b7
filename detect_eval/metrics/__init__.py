"""Pure functions of the match table. Each module loads when it is first used."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detect_eval.metrics import (  # noqa: F401
        area_level,
        calibration,
        confusion,
        counts,
        curves,
        error_costs,
        error_types,
        image_level,
        lrp,
        match_table,
        operating_points,
        regression,
        selection,
    )
else:

    def __getattr__(name: str) -> ModuleType:
        if not find_spec(f"{__name__}.{name}"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
