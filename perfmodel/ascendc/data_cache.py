"""The scalar unit's cache of global memory."""

from __future__ import annotations

from perfmodel.engine.record.core import scalar_core


def data_cache_clean_and_invalid(*args: object, **options: object) -> None:
    """Does nothing: the model's `get_value` and `set_value` reach GM at once."""
    scalar_core()
