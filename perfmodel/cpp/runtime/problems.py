"""The findings for what a kernel's machine code reports of its scalar code."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cpp.lowering.sites import SourceMap
from perfmodel.cpp.protocol import Mark, PointerKind, Problem, split_pointer
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.entry_arguments import StartingMemory
from perfmodel.engine.record.values import Unknown
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError

_PLAIN = {
    Problem.LONG_SCOPE: ("runaway", "a vector function has made about a million calls and has not ended"),
    Problem.SCALAR_IN_SCOPE: ("unsupported", "a vector function cannot store to GM"),
    Problem.TRAP: ("exception", "the kernel traps"),
    Problem.UNREACHABLE: ("exception", "the kernel reaches a place that C++ leaves undefined"),
}


class Problems:
    def __init__(self, source: SourceMap, calls: Calls, start: StartingMemory, origins: Array) -> None:
        self._source, self._calls, self._start, self._origins = source, calls, start, origins

    def origin_of(self, mark: int) -> str:
        return self._calls.site(int(self._origins[mark, 0]))

    def finding(self, word: int, problem: int, details: Sequence[int]) -> Finding:
        """Raises `InputError` where it is the launch that is at fault."""
        site = self._calls.site(word)
        if problem == Problem.MARKED_VALUE:
            return self._marked_value(word, details[0], details[1])
        if problem == Problem.READ_OUTSIDE:
            message = f"{self._read_outside(word, *details[:2])}; this load is harmless only while its value is unused"
            return Finding("out_of_bounds", message, (site,), "warning")
        kind, message = _PLAIN.get(Problem(problem)) or self._described(self._source.site(word).text, problem, *details)
        return Finding(kind, message, (site,))

    def _read_outside(self, word: int, place: int, variable: int) -> str:
        number, size = divmod(variable, 1 << 32)
        if array_type := self._source.site(word).text:
            return self._described(array_type, Problem.OUTSIDE_ARRAY, place, 0, 0)[1]
        return self._described("", Problem.OUTSIDE_VARIABLE, number, place, size)[1]

    def _described(self, text: str, problem: int, first: int, second: int, third: int) -> tuple[str, str]:
        if problem == Problem.UNSUPPORTED:
            return "unsupported", unsupported_message(text)
        if problem == Problem.WIDE_SHIFT:
            return "exception", f"a {second}-bit integer is shifted by {first:,}, which C++ leaves undefined"
        if problem == Problem.OUTSIDE_ARRAY:
            return "out_of_bounds", f"index {first:,} is outside an array of type {text}"
        if problem == Problem.COUNTER_WRAPS:
            bits, _, name = text.partition(" ")
            counter = f"the loop's counter '{name}'" if name else "the loop's counter"
            return "runaway", f"{counter} wraps after {(1 << int(bits)) - 1:,}, before its bound; use a wider type"
        if problem == Problem.STACK_FULL and first:
            return (
                "runaway",
                f"a variable of {first % (1 << 64):,} B does not fit the 16 MiB that a core's variables can have",
            )
        if problem == Problem.STACK_FULL:
            return "runaway", "a function calls itself without end, or thousands of calls deep"
        if problem == Problem.BAD_POINTER:
            return "out_of_bounds", f"an access goes through {_bad_pointer(first)}"
        variable = self._start.named[first]
        if problem == Problem.CONSTANT_WRITTEN:
            return "read_only", f"a store goes to '{variable.name}', which is constant"
        element = variable.type.target.size if variable.type.kind == "array" and variable.type.target else 0
        if element:
            place, size = f"element {second // element:,}", f"{third // element:,} elements"
        else:
            place, size = f"byte {second:,}", f"{third:,} B"
        return "out_of_bounds", f"an access at {place} goes outside '{variable.name}', which has {size}"

    def _marked_value(self, word: int, mark: int, detail: int) -> Finding:
        """The detail of an unset value is where one was loaded last. A wrapped one's is whether a call takes it."""
        site = self._calls.site(word)
        if mark >= Mark.UNKNOWN:
            self._calls.caller(word)(Unknown(self.origin_of(mark)).concrete)
        if mark >= Mark.ABSENT:
            fields = " or ".join(f"'{name}'" for name in self._start.absent[mark - Mark.ABSENT])
            raise InputError(f"the tiling data has no field {fields}, which the kernel uses at {site}")
        origin, before, after = self._origins[mark].tolist()
        if mark >= Mark.OUTSIDE:
            message = f"{self._read_outside(origin, before, after)}, and the value that was loaded is used"
            return Finding("out_of_bounds", message, tuple(dict.fromkeys((self._calls.site(origin), site))))
        if mark >= Mark.QUOTIENT:
            return Finding(
                "exception", "an integer is divided by zero, and the result is used", (self.origin_of(mark),)
            )
        if mark >= Mark.UNSET:
            message = f"{self._unset_name(mark, detail)} is used before it has a value; the model takes 0"
            return Finding("uninitialized", message, (site,), "warning")
        bits, _, name = self._source.site(origin).text.partition(" ")
        holder = f"'{name}'" if name else "a narrower type"
        message = f"a count of {before:,} wraps to {after:,} in {holder}, which has {bits} bits; use a wider type"
        places = tuple(dict.fromkeys((self._calls.site(origin), site)))
        return Finding("field_overflow", message, places, "fault" if detail else "warning")

    def _unset_name(self, mark: int, last_load: int) -> str:
        number, offset = divmod(last_load, 1 << 32)
        loaded, known = self._start.named[number], self._source.unset
        if mark - Mark.UNSET >= len(known):
            return f"'{loaded.describe(offset)}'" if number else "a variable"
        variable, fixed = known[mark - Mark.UNSET]
        if fixed is None and loaded.name != variable.name:
            return f"a part of '{variable.name}'" if variable.type.kind in ("struct", "array") else f"'{variable.name}'"
        name = variable.describe(offset if fixed is None else fixed)
        return (
            f"the result of {name}, which has no return statement on this path," if name.endswith("()") else f"'{name}'"
        )


def unsupported_message(what: str) -> str:
    return f"{what} is not modelled"


def _bad_pointer(word: int) -> str:
    region, _, offset = split_pointer(word)
    if word == offset:
        return (
            "a null pointer, or one that was never set" if abs(offset) < 1 << 32 else "a pointer that was never valid"
        )
    if region == PointerKind.PRIVATE:
        return "a pointer to a variable that no longer exists"
    return "a pointer that is far outside whatever it pointed into, or is of another type"
