"""Plays the log that some cores have in common into the kernel language, once for them all."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.global_tensor import GlobalTensor
from perfmodel.cpp.lowering.sites import VECTOR_FUNCTION
from perfmodel.cpp.protocol import EVENT_BITS, ID_BITS, Event, PointerKind, Problem, split_pointer
from perfmodel.cpp.runtime import call_arguments
from perfmodel.cpp.runtime.launch_state import LaunchState
from perfmodel.cpp.runtime.played_core import PlayedCore
from perfmodel.cpp.runtime.scalar_counts import LoggedWork
from perfmodel.cpp.runtime.ub_variables import declare_ub_variables
from perfmodel.cpp.simt.problems import thread_finding
from perfmodel.engine.checks.undefined import scalar_read_finding, unwritten_read_finding
from perfmodel.engine.record.per_core import LockstepGroup
from perfmodel.model.dtypes import UNSIGNED, uint8
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.pipes import S, V
from perfmodel.model.program import Call, ScalarAccess

_EVENT_MASK = (1 << EVENT_BITS) - 1
_MOST_TENSORS = (1 << ID_BITS) - 1


class CompiledCore(PlayedCore):
    beyond_declared_size = "warning"  # code that was written for a device has never been held to that size
    slot_as_plain_buffer = "warning"  # shipped operators do so, and order their accesses by flags

    def __init__(self, launch: LaunchState, cores: list[int]) -> None:
        self.group = LockstepGroup(cores)
        super().__init__(launch, self.group.spread(cores))
        self.launch, self.tensor_count = launch, 0
        self.barriers: list[str] = []
        """The line of each `SyncAll` so far."""
        self.answer: Any = None
        self.awaits_atomic = False
        """The answer that the cores wait for is the result of an atomic operation, which differs between them."""
        self.last_word, self.work = 0, LoggedWork()
        self.scope_so_far: Call | None = None
        """The part of the running scope whose stores its scalar loads must see. It is never issued."""
        for tensor in declare_ub_variables(self.ub, launch.ub_variables, launch.static_ub_bytes, launch.setup):
            self._keep("tensor", tensor)

    def meet_other_cores(self, site: str) -> None:
        if (blocks := self.setup.blocks) > (cores := self.setup.cores):
            message = f"SyncAll waits for all {blocks:,} blocks, and only {cores} can run at once"
            raise fault("deadlock", message, site)
        self.barriers.append(site)

    def update_atomically(self, site: str, place: Hashable) -> Any:
        access = self.stream.commands[-1]
        assert type(access) is ScalarAccess
        self.hands_over, self.awaits_atomic = True, access.is_heeded
        return 0

    def play(self, log: bytes, varying: list[Any]) -> tuple[int, int]:
        """Returns the event at which the cores stopped and its detail, or `Event.CALL` if their log was only full."""
        words = memoryview(log).cast("q").tolist()
        calls, word, position, taken = self.launch.calls, 0, 0, 0
        known, self.awaits_atomic = calls.known(in_scope=False), False
        note_place, commands = self.work.places.append, self.stream.commands
        while position < len(words):
            note_place(len(commands))
            word = words[position]
            position += 1
            if not (event := word & _EVENT_MASK):
                function, common, own, result, _ = known.get(word) or calls.played(word, in_scope=False)
                value = function(*words[position : position + common], *varying[taken : taken + own])
                position, taken = position + common, taken + own
                if result != "none":
                    self._keep(result, value)
            elif event == Event.SCOPE:
                position, taken = self._scope(word, words, position, varying, taken)
            elif event == Event.SCOPE_SO_FAR:
                position = self._note_scope_so_far(word, words, position)
            elif event == Event.SCALARS:
                taken = calls.caller(word)(self._scalars, word, words[position : position + 4], varying, taken)
                position += 4
            elif event == Event.NEXT_BLOCK:
                self.start_next_block()
            elif event in (Event.WARNING, Event.FAULT):
                self._report(word, words[position], words[position + 1 : position + 4])
                position += 4
            else:
                self.last_word = self.last_word if event == Event.END else word
                return event, words[-1]
        self.last_word = word
        return Event.CALL, 0

    def _keep(self, result: str, value: Any) -> None:
        if result == "object":
            self.objects.append(value)
        elif result != "tensor":
            self.answer = float(value) if result == "float" else int(value or 0)
        else:
            number, self.tensor_count = self.tensor_number(self.tensor_count), self.tensor_count + 1
            self.tensors[number : number + 1] = [value]

    @staticmethod
    def tensor_number(earlier: int) -> int:
        """The numbers start again when they run out."""
        return 1 + earlier % _MOST_TENSORS

    def _scope(self, word: int, words: list[int], position: int, varying: list[Any], taken: int) -> tuple[int, int]:
        launch = self.launch
        body, function = launch.scope(word, words[position])
        marks = position + 1 + body.pointers
        values = [call_arguments.ub_pointer(uint8, pointer) for pointer in words[position + 1 : marks]]
        values += [RunTime(call_arguments.data(words[marks + at], varying[taken + at])) for at in range(body.scalars)]
        # A vector function's command belongs to the line that called it.
        from_line = launch.calls.caller(word, launch.source.site(word).text == VECTOR_FUNCTION)
        from_line(function.issue, function.name, values)
        if body.texts:
            self.printed += body.printed(values)
        self.scope_so_far = None
        return marks + body.scalars, taken + body.scalars

    def _note_scope_so_far(self, word: int, words: list[int], position: int) -> int:
        body, function = self.launch.scope(word, words[position])
        body.is_unfinished, end = True, position + 1 + body.pointers
        pointers = [call_arguments.ub_pointer(uint8, pointer) for pointer in words[position + 1 : end]]
        binding = self.launch.calls.caller(word)(function.bound, self, function.name, pointers)
        self.scope_so_far = Call(V, self.launch.calls.site(word), function.name, binding)
        return end

    def _scalars(self, word: int, details: list[int], varying: list[Any], taken: int) -> int:
        (writes, count, size, pointer), site = details, self.launch.calls.site(word)
        name = site.call or ("a store" if writes else "a load")
        if split_pointer(pointer)[0] == PointerKind.UB:
            tensor = call_arguments.local_tensor(uint8, pointer)
            tensor.check_span(name, size, aligned=False)
            if not writes:
                self.check_not_held_back(tensor.address, size)
            self.issue(ScalarAccess(S, site, name, None, tensor.address, size, bool(writes), count), *[0] * writes)
            return taken
        address = call_arguments.gm_address(UNSIGNED.get(size // count, uint8), (pointer, varying[taken]))
        array, offset = GlobalTensor(address).locate(name, size, writes=bool(writes))
        end = taken + 1 + writes * -(-size // 8)
        access = ScalarAccess(S, site, name, array.index, 0, size, bool(writes), count, self.modes.bypasses_data_cache)
        self.issue(access, offset, *varying[taken + 1 : end])
        return end

    def _report(self, word: int, problem: int, details: list[int]) -> None:
        launch, site = self.launch, self.launch.calls.site(word)
        if problem == Problem.UNDEFINED_BYTES:
            finding = scalar_read_finding(details[0], site, self.buffers, self.stream.commands, launch.gm)
        elif problem == Problem.OF_THREAD:
            finding = thread_finding(self, site, details)
        elif problem == Problem.UNWRITTEN_BYTES:
            _, index, offset = split_pointer(details[0])
            finding = unwritten_read_finding(launch.gm.arrays[index], offset, site)
        else:
            finding = launch.problems.finding(word, problem, details)
        # After a count that wrapped, or a thread's load just past an array, the device goes on too.
        is_survived = (
            problem == Problem.OF_THREAD and word & _EVENT_MASK == Event.WARNING and finding.kind == "out_of_bounds"
        )
        if finding.severity == "fault" and finding.kind != "field_overflow" and not is_survived:
            raise KernelError([finding])
        self.stream.findings.append(finding)
