"""Figures for everything around the vector unit. Times are cycles; rates are bytes a cycle.

`docs/timing.md` says how each is used.
"""

from dataclasses import dataclass
from enum import Enum

from perfmodel.model.device.figures import positive
from perfmodel.model.errors import InputError

SHORT_US = 10
"""A shorter launch is mostly fixed cost, so such launches have an error figure of their own."""


@dataclass(frozen=True, kw_only=True)
class Memory:
    hbm_rate: float = positive()
    hbm_efficiency: float = positive()
    """The share of that rate which a stream of reads reaches."""
    hbm_write_cost: float = positive()
    """How many times as long as a read a write holds HBM."""
    queueing_cycles: float
    """The extra delay of a load that misses L2, if HBM has lately been busy all the time."""
    queueing_rate: float
    """HBM's rate for each core at which that holds. A faster HBM clears the queue sooner. Zero stands for any rate."""
    queueing_exponent: float = positive()
    """That delay grows with this power of HBM's busy share."""
    queueing_window: float = positive()
    """The time over which HBM's busy share is averaged."""
    store_share: float
    """The least share of HBM's time that stores get, however many loads came before them."""
    l2_rate: float = positive()
    l2_bytes: int = positive()
    l2_usable: float = positive()
    """The share of L2 that fills before lines are evicted."""
    early_write_share: float
    """Of the lines that stores bring into L2, the share that is evicted before L2 is full, as their sets are."""
    line_bytes: int = positive()
    partial_store_bytes: float
    """What HBM has to read when a store covers only part of a line that is not in L2."""
    partial_load_bytes: float
    """What HBM reads in addition for a load's burst of a line or more that is not aligned to lines, and misses L2."""
    bypass_burst_bytes: float
    """The least that HBM reads for a burst that bypasses L2. It counts only if it is less than a line."""
    shared_load_cycles: float
    """What a load waits for each other load that starts in the same line at the same time."""
    shared_line_cycles: float
    """What a store of less than a line waits for each other burst that goes to that line at the same time."""

    def __post_init__(self) -> None:
        if self.hbm_write_cost < 1:
            raise InputError(f"memory.hbm_write_cost must be 1 or more, not {self.hbm_write_cost}")
        for name in ("hbm_efficiency", "l2_usable", "early_write_share", "store_share"):
            if getattr(self, name) > 1:
                raise InputError(f"memory.{name} is a share, so at most 1, not {getattr(self, name)}")

    @property
    def reached_hbm_rate(self) -> float:
        return self.hbm_rate * self.hbm_efficiency


@dataclass(frozen=True, kw_only=True)
class Copies:
    """One core's MTE2 and MTE3."""

    issue_cycles: float = positive()
    """The least time for which a copy holds its pipe."""
    burst_cycles: float
    """The least time for each of its bursts."""
    ragged_store_cycles: float
    """What a store's burst costs in addition if it starts or ends inside a block of 32 bytes."""
    ragged_miss_cycles: float
    """What such a burst costs on top of that if it has to bring that block's line into L2."""
    load_hit_rate: float = positive()
    load_miss_rate: float = positive()
    store_rate: float = positive()
    load_hit_latency: float
    load_miss_latency: float
    store_latency: float


@dataclass(frozen=True, kw_only=True)
class NdDma:
    """The unit for N-dimensional loads. A row is one run of the loop that has the shortest stride in UB."""

    exists: bool
    row_cycles: float
    gapless_rate: float = positive()
    """These two limit a row without gaps in UB, whose source has no gaps either or is a single element."""
    strided_row_cycles: float
    strided_rate: float = positive()
    """Any other row pays these on top of its bytes: for itself, and for its elements."""


@dataclass(frozen=True, kw_only=True)
class Scalar:
    operation_cycles: float
    """Issuing a copy or a vector function."""
    parameter_cycles: float
    """In addition, for each pointer, scalar and trip count that a vector function takes."""
    flag_cycles: float
    queue_cycles: float
    """One of a queue's four calls."""
    instruction_cycles: float
    branch_cycles: float
    division_cycles: float
    """For integers of 32 bits."""
    float_cycles: float
    float_division_cycles: float
    buffer_cycles: float
    """Setting up one slot."""
    access_cycles: float
    """`get_value` or `set_value`."""
    cache_miss_cycles: float
    """What the first access to a line of GM costs in addition."""
    cache_line_bytes: int = positive()
    resume_cycles: float
    """Carrying on after a wait for another pipe."""
    queue_depth: int = positive()
    """How many unfinished operations a pipe can hold."""


class QueueMechanism(Enum):
    MUTEXES = "mutexes"
    FLAGS = "flags"


@dataclass(frozen=True, kw_only=True)
class Sync:
    """What one core has for ordering its pipes, and for waiting for other cores."""

    queues: QueueMechanism
    """How a queue hands a slot from one pipe to another."""
    event_ids: int = positive()
    """The flags that each pair of pipes has."""
    mutex_ids: int
    """The mutexes that the queues and the kernel share."""
    slots: int = positive()
    """The slots that one `TPipe` can hand out, those of plain buffers included."""
    cross_core_ids: int = positive()
    """The flags between cores."""
    cross_core_counter: int = positive()
    """How often one of those can have risen and not been waited for."""
    flag_store_cycles: float
    """From the scalar unit's store of a flag to GM until other cores can read it."""

    def __post_init__(self) -> None:
        if self.queues is QueueMechanism.MUTEXES and not self.mutex_ids:
            raise InputError('sync.mutex_ids must be above zero, unless sync.queues is "flags"')


@dataclass(frozen=True, kw_only=True)
class Launch:
    cores_per_wave: int = positive()
    """Cores that start at the same instant."""
    start_cycles: float
    cycles_per_core: float
    cold_cycles_per_core: float
    """With cold code, what every core waits for each other one, since they all miss on the same lines."""
    block_cycles: float
    """From the end of a block to the start of the next on its core, in a launch with more blocks than cores."""
    finish_cycles: float
    sync_all_cycles: float
    argument_cycles: float
    """With cold code, the miss on the kernel's arguments."""
    tiling_cycles: float
    """The wait for tiling data that is copied through UB."""
    tiling_line_cycles: float
    """In addition, for each of its lines."""
    cold_fetch_cycles: float
    warm_fetch_cycles: float
    """These two are for each instruction that a core runs for the first time. Warm code never costs more than cold."""
    first_launch_cycles: float
    """A first launch starts this much later."""
    cold_code_cycles: float
    """In a first launch, what the scalar unit's misses cost beyond those of cold code."""
    cold_load_cycles: float
    """In a first launch, the extra latency of each core's first load."""
    gap_cycles: float
    """From the end of a task to the start of one that is already queued."""
    host_cycles: float
    """The host's time to issue one launch."""


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """The model's mean relative error. Where possible, it is measured on cases that were left out of the fit."""

    kernel_error: float
    """On kernels that a case describes by their copies and their vector work."""
    vector_error: float
    simd_error: float
    """On operators and programs that are run from their source, and have no SIMT threads."""
    short_error: float
    """On those of them that take less than `SHORT_US`."""
    simt_error: float
    difference_error: float
    """Of the ratio between two SIMD versions of one kernel that are about equally fast."""
