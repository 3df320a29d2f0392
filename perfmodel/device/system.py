"""Figures for everything around the vector unit. Times are cycles; rates are bytes a cycle."""

from dataclasses import dataclass

from perfmodel.device.figures import positive


@dataclass(frozen=True, kw_only=True)
class Memory:
    hbm_rate: float = positive()
    l2_rate: float = positive()
    l2_bytes: int = positive()
    line_bytes: int = positive()


@dataclass(frozen=True, kw_only=True)
class Copies:
    issue_cycles: float = positive()
    load_hit_rate: float = positive()
    load_miss_rate: float = positive()
    store_rate: float = positive()
    load_hit_latency: float
    load_miss_latency: float
    store_latency: float


@dataclass(frozen=True, kw_only=True)
class Scalar:
    operation_cycles: float
    flag_cycles: float
    buffer_cycles: float
    ub_access_cycles: float
    gm_access_cycles: float
    queue_depth: int = positive()


@dataclass(frozen=True, kw_only=True)
class Launch:
    cores_per_wave: int = positive()
    start_cycles: float
    cycles_per_core: float
    finish_cycles: float
    first_launch_cycles: float
    sync_all_cycles: float
