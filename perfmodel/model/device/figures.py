"""Marks on the fields of device tables."""

from dataclasses import field
from typing import Any


def positive() -> Any:
    """A required figure that must be above zero. Unmarked figures may be zero, never negative."""
    return field(metadata={"positive": True})
