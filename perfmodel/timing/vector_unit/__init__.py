"""Cycles of one vector function on the out-of-order vector unit; see `docs/vector-unit.md`."""

from perfmodel.timing.vector_unit.banks import ADDRESS_PERIOD
from perfmodel.timing.vector_unit.function_time import FunctionTime, time_function

__all__ = ["ADDRESS_PERIOD", "FunctionTime", "time_function"]
