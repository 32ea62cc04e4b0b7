"""Dataclasses for the package's own use, which are quick to define."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Struct = TypeVar("Struct")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def struct(cls: type[Struct]) -> type[Struct]:
    """Frozen only for mypy, and compared by identity. What users hold is a frozen dataclass instead.

    Each method that dataclass writes is compiled at import, and together they cost more than a small job.
    """
    return dataclass(eq=False, repr=False)(cls)
