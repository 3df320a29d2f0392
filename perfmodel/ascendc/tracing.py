"""The state of a vector function while it is being traced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from perfmodel.ascendc.arguments import field_value, operand_bits, unsupported
from perfmodel.ascendc.local_tensor import Pointer, misaligned
from perfmodel.engine.record.core import Core, current
from perfmodel.engine.record.per_trip import Horizon, PerTrip
from perfmodel.engine.record.purity import Snapshot
from perfmodel.engine.record.vector_recorder import Cell, Parameter, Recorder
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType
from perfmodel.model.vector.ir import BLOCK_BYTES
from perfmodel.model.vector.repeats import RepeatInstruction


class Tracing(Recorder):
    def __init__(self, core: Core, *, in_library: bool, outside: Sequence[Snapshot] | None = None) -> None:
        super().__init__()
        self.core = core
        self.pointers: list[Pointer] = []
        """The real pointer behind each of the trace's: arguments first, then any that it captured."""
        self.depth = 0
        self.reads_vector_mask = False
        self.masks_from_data: set[Cell] = set()
        """The mask registers whose bits depend, at this point, on the tensors' values."""
        self.carried: dict[Cell, tuple[int, int, int, str]] = {}
        """For each open unaligned store: its pointer, where it stands, the bytes held back and its line."""
        self.primed: dict[Cell, tuple[int, int]] = {}
        """For each unaligned load register: the pointer and offset that it is ready for."""
        self.at_end: list[Callable[[], None]] = []
        """What records the function's last steps."""
        self.by_repeats: list[RepeatInstruction] = []
        self.outside = outside
        """All that the function could change outside itself. Without it, no trip is skipped."""
        self.horizon: Horizon | None = None
        """That of the trip that is trying to stand for others. Loops inside it make all their trips."""
        self.failures: dict[Hashable, int] = {}
        """For each loop, how many of its trips in a row have tried that in vain."""
        self.is_spoilt = False
        """It has skipped trips that it should not have."""
        self._in_library = in_library
        self._slots: dict[tuple[Hashable, DType], int] = {}

    def site(self) -> str:
        """Empty in the library's own functions, whose traces serve every line that calls them."""
        return "" if self._in_library else here()

    def needs_this_trip(self) -> None:
        """For a call whose state `ModelTrip` does not follow: the running trip stands for no other."""
        if self.horizon:
            self.horizon.close()

    def parameter(self, pointer: Pointer) -> Pointer:
        """The stand-in for a pointer. It keeps only the address's place within its block."""
        self.pointers.append(pointer)
        return Pointer.at(pointer.dtype, pointer.address % BLOCK_BYTES, 0, pointer.allocation, len(self.pointers) - 1)

    def scalar_slot(self, scalar: Parameter, dtype: DType) -> int:
        """Which of the call's operands holds a run-time scalar. Equal expressions share one."""
        if (scalar.expression, dtype) not in self._slots:
            self._slots[scalar.expression, dtype] = len(self.scalars)
            self.scalars.append(lambda values: operand_bits(dtype, scalar.evaluate(values)))
        return self._slots[scalar.expression, dtype]

    def locate(self, pointer: Pointer, call: str, alignment: int) -> tuple[int, int]:
        """Which of the trace's pointers an access uses, and its byte offset."""
        if not isinstance(pointer, Pointer):
            raise TypeError(f"{call} takes a UB pointer or a LocalTensor, not {type(pointer).__name__}")
        if pointer.argument is None:
            pointer.check_live()
            pointer = self._captured(pointer)
        assert pointer.argument is not None
        if pointer.address % alignment:
            real = self.pointers[pointer.argument]
            raise misaligned(call, block_start(real) + pointer.address, real.allocation.start, alignment)
        return pointer.argument, pointer.address

    def _captured(self, pointer: Pointer) -> Pointer:
        """A pointer that came from outside the function's arguments, as an offset from its tensor's start."""
        start = Pointer.at(pointer.dtype, pointer.allocation.start, pointer.limit, pointer.allocation)
        places = [(known.address, known.limit, known.argument) for known in self.pointers]
        if (start.address, start.limit, -1) not in places:
            start.argument = -1
            places.append((start.address, start.limit, -1))
            self.pointers.append(start)
        index = places.index((start.address, start.limit, -1))
        return Pointer.at(pointer.dtype, pointer.address - start.address, 0, pointer.allocation, index)


def offset_field(name: str, value: Any, bits: int) -> Any:
    """`field_value` for a field whose value may go on standing for many trips."""
    return value if type(value) is PerTrip and 0 <= value < 1 << bits else field_value(name, value, bits)


def block_start(pointer: Pointer) -> int:
    return pointer.address - pointer.address % BLOCK_BYTES


def tracing() -> Tracing:
    found = current().tracing
    if not isinstance(found, Tracing):
        raise unsupported("register-level calls belong in a function marked @vector_function")
    return found
