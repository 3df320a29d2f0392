"""Cycles of one vector function on the out-of-order vector unit; see `docs/vector-unit.md`."""

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD
from perfmodel.engine.timing.vector_unit.call_timing import binding_time, call_times
from perfmodel.engine.timing.vector_unit.critical_path import CriticalWait
from perfmodel.engine.timing.vector_unit.explanation import Explanation, explain_function
from perfmodel.engine.timing.vector_unit.function_time import FunctionTime, time_function

__all__ = [
    "ADDRESS_PERIOD",
    "CriticalWait",
    "Explanation",
    "FunctionTime",
    "binding_time",
    "call_times",
    "explain_function",
    "time_function",
]
