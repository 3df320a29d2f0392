"""Figures for the vector unit. Times are cycles; `docs/vector-unit.md` says how each is used."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from perfmodel.model.device.figures import positive
from perfmodel.model.device.sequences import Stages, parse_sequences
from perfmodel.model.errors import InputError, unknown_name


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """A kind of hardware behind the execution ports."""

    ports: int = positive()
    interval: int = positive()
    """Between two starts on one port."""
    half_interval: int = 0
    """The interval for 16-bit floats, if it differs."""
    integer_interval: int = 0
    """The interval for integers, if it differs."""
    half_extra_latency: int = 0
    holds_port: int = 0
    """1 if nothing else can start on its port during the interval. It is a number so that a fit can move it."""
    slow_bypass: bool = False
    """A dependence that starts or ends here takes `Forwarding.slow_bypass` longer."""


@dataclass(frozen=True, kw_only=True)
class OpcodeGroup:
    """Opcodes that share their timing."""

    names: str
    """Mnemonics, separated by spaces."""
    pipeline: str
    latency: int = positive()
    to_dependent: int = 0
    """From its start until a dependent operation may start, if that is not what `Forwarding` gives."""
    assumed: bool = False
    """No latency is published for them."""


@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    dispatch_width: int = positive()
    fetch_width: int = positive()
    """The instructions that the loop sequencer supplies in a cycle. No cycle serves two trips."""
    loop_cycles: int
    """Leaving a hardware loop. Entering it takes the loop sequencer one cycle."""
    loop_lookahead: int
    """How far the loop sequencer may run ahead of dispatch."""
    unaligned_cycles: int
    """How long dispatch waits for the address of each run of unaligned loads or stores."""


@dataclass(frozen=True, kw_only=True)
class Window:
    """What bounds the instructions in flight."""

    compute_queue: int = positive()
    load_queue: int = positive()
    store_queue: int = positive()
    physical_registers: int = positive()
    vector_registers: int = positive()
    mask_registers: int = positive()
    register_release: int
    """From the start of a value's last reader until its register can be given out again."""


@dataclass(frozen=True, kw_only=True)
class Forwarding:
    lead: int
    """A dependent operation starts this long before its producer completes."""
    minimum: int = positive()
    slow_bypass: int
    to_store: int
    """How much later than a slow-bypass operation a store can take a result."""
    load_to_use: int = positive()


@dataclass(frozen=True, kw_only=True)
class Accesses:
    strided_interval: int = positive()
    """Between two block-strided or indexed accesses of one direction."""
    indexed_extra_latency: int
    unknown_index_passes: int = positive()
    """Passes over the banks by a gather or scatter whose lane addresses are not known."""


@dataclass(frozen=True, kw_only=True)
class Barriers:
    """From the start of the last earlier access until the held accesses may start."""

    store_load: int
    load_store: int
    store_store: int
    all: int
    """What a full barrier takes in both directions. If it is zero, a full barrier is the other three at once."""

    def cycles_of(self, kind: str) -> tuple[int, int]:
        """How long a barrier of this kind holds loads, and how long stores, if it holds them at all."""
        cycles = getattr(self, kind, self.all)
        if cycles or kind in ("store_load", "load_store", "store_store"):
            return cycles, cycles
        return self.store_load, max(self.load_store, self.store_store)


@dataclass(frozen=True, kw_only=True, eq=False)
class VectorUnit:
    execution_ports: int = positive()
    start_cycles: float
    """From hand-over until the first instruction can start."""
    drain_cycles: float
    """From the start of the last store until completion."""
    overlap_cycles: float
    """How much of a function is hidden behind the one before it."""
    dependent_overlap_cycles: float
    """The same, if it loads bytes that the one before it stores."""
    cold_fetch_cycles: float
    """For each instruction of a function's code, the first time that it runs in a launch with cold code."""
    front_end: FrontEnd
    window: Window
    forwarding: Forwarding
    accesses: Accesses
    barriers: Barriers
    pipelines: Mapping[str, Pipeline]
    opcodes: Mapping[str, OpcodeGroup]
    """The group `default` times every opcode that no group names."""
    sequences: Mapping[str, list[str]]
    """Operations done in software, each as a list of stages."""
    wide_steps: int = positive()
    """Dependent 32-bit operations for a 64-bit operation that has no sequence."""

    def __post_init__(self) -> None:
        if "default" not in self.opcodes:
            raise InputError("vector.opcodes.default is missing")
        for name, group in self.opcodes.items():
            if group.pipeline not in self.pipelines:
                raise unknown_name(f"pipeline of vector.opcodes.{name}", group.pipeline, self.pipelines)
        parse_sequences(self.sequences)

    @cached_property
    def stages(self) -> Mapping[str, Stages]:
        return parse_sequences(self.sequences)
