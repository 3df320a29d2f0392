"""Figures for the vector unit. Times are cycles."""

from dataclasses import dataclass

from perfmodel.device.figures import positive


@dataclass(frozen=True, eq=False)
class VectorUnit:
    execution_ports: int = positive()
    start_cycles: float
