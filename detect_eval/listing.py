"""The names of the formats and the commands, found without importing any of them."""

import pkgutil
from functools import cache
from pathlib import Path


@cache
def modules_in(folder: Path) -> list[str]:
    """As users write them: dota-v15 for dota_v15.py."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules([str(folder)])]


def format_names() -> list[str]:
    return modules_in(Path(__file__).parent / "formats" / "readers")
