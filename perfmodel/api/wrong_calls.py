"""Says in the kernel language's terms what was wrong with a call's arguments, once Python has stumbled over them.

Working that out afterwards costs the calls nothing.
"""

from __future__ import annotations

import dis
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from enum import Enum
from itertools import takewhile
from types import FrameType, UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from perfmodel import ascendc
from perfmodel.ascendc import reg
from perfmodel.ascendc.functions import VectorFunction
from perfmodel.engine.authorship import is_kernel_language, is_own_module, is_users_frame
from perfmodel.engine.callees import callee_path, value_at
from perfmodel.model.dtypes import DType
from perfmodel.model.symbolic import Symbolic

_MISFIT = re.compile(
    r"([\w.<>]+)\(\) (?:missing \d+ required [\w-]+ arguments?: (?P<missing>.*)"
    r"|got an unexpected keyword argument '(?P<unknown>\w+)'.*"
    r"|got multiple values for argument '(?P<twice>\w+)'"
    r"|takes .* but (?P<given>\d+) .*given)"
)


class _Callee(NamedTuple):
    name: str
    function: Callable[..., Any]

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return [each for each in inspect.signature(self.function).parameters.values() if each.name != "self"]

    def usage(self) -> str:
        """Parameters with a default stand in brackets."""
        listed = [each for each in self.parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        if any(each.kind is each.VAR_POSITIONAL for each in self.parameters):
            return ""
        needed = [each.name for each in listed if each.default is each.empty]
        optional = ", ".join(each.name for each in listed[len(needed) :])
        return f". It is called as {self.name}({', '.join([*needed, *[f'[{optional}]'] * bool(optional)])})"


def reworded(error: TypeError | AttributeError) -> Exception:
    """A `TypeError` with the same traceback, or the error itself if no call of the kernel language caused it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    inside = list(takewhile(lambda frame: not is_users_frame(frame), reversed(frames)))[::-1]
    if len(inside) == len(frames):
        return error
    in_registers = any(frame.f_code is VectorFunction._run.__code__ for frame in frames[: len(frames) - len(inside)])
    callees, called = list(callees_of_the_language(in_registers)), _called(frames[-len(inside) - 1])
    if isinstance(called, VectorFunction):
        callees.insert(0, _Callee(called.name, called.function))
    elif called is not None and not is_own_module(getattr(called, "__module__", None) or ""):
        return error
    if not (message := _misfit(str(error), callees) or _wrong_value(error, inside, callees)):
        return error
    plain = TypeError(message).with_traceback(error.__traceback__)
    for note in getattr(error, "__notes__", ()):
        plain.add_note(note)
    return plain


def _called(frame: FrameType) -> Any:
    """What the frame was calling, if a dotted name gives that."""
    path = callee_path([each for each in dis.get_instructions(frame.f_code) if each.offset <= frame.f_lasti])
    return value_at(path, frame.f_locals, frame) if path else None


def callees_of_the_language(in_registers: bool) -> Iterator[_Callee]:
    """The calls that can be made there, and then the functions behind those that have several forms."""
    room, prefix = (reg, "reg.") if in_registers else (ascendc, "")
    others = [module for name, module in list(sys.modules.items()) if is_kernel_language(name)]
    for module in (room, ascendc, *others):
        for name, value in vars(module).items():
            if name.startswith("_") or not is_own_module(getattr(value, "__module__", None) or ""):
                continue
            if inspect.isfunction(value):
                yield _Callee(prefix * (module is room) + value.__name__, inspect.unwrap(value))
            elif inspect.isclass(value):
                for method, function in inspect.getmembers_static(value, inspect.isfunction):
                    if method == "__init__" or not method.startswith("_"):
                        yield _Callee(prefix * (module is room) + name if method == "__init__" else method, function)


def _misfit(text: str, callees: list[_Callee]) -> str | None:
    """For arguments that Python could not give to the parameters."""
    if not (match := _MISFIT.fullmatch(text)):
        return None
    missing = re.findall(r"'(\w+)'", match["missing"] or "")
    named = (each for each in callees if each.function.__qualname__ == match[1])
    callee = next((each for each in named if {parameter.name for parameter in each.parameters} >= {*missing}), None)
    if callee is None:
        return None
    if missing:
        count = "an argument" if len(missing) == 1 else f"{len(missing)} arguments"
        return f"{callee.name} lacks {count}: nothing is left for {match['missing']}{callee.usage()}"
    if match["unknown"]:
        near = get_close_matches(match["unknown"], [each.name for each in callee.parameters], 1)
        hint = f"; did you mean '{near[0]}'?" if near else ""
        return (
            f"{callee.name} has no argument '{match['unknown']}'{hint}{callee.usage().removeprefix('.' * bool(near))}"
        )
    problem = f"'{match['twice']}' twice, by position and by name" if match["twice"] else "too many arguments"
    return f"{callee.name} is given {problem}{callee.usage()}"


def _wrong_value(error: Exception, inside: list[FrameType], callees: list[_Callee]) -> str | None:
    """A forgotten argument mostly shows as the next one standing in its place."""
    entered = [(frame, each) for frame in inside for each in callees if _is_running(frame, each.function)]
    is_deliberate = bool(inside) and dis.opname[inside[-1].f_code.co_code[inside[-1].f_lasti]] == "RAISE_VARARGS"
    if not entered or (is_deliberate and "(" in str(error)):  # Such a message shows the call's forms itself.
        return None
    frame, callee = next((pair for pair in entered if pair[1].usage()), entered[0])
    hints = {} if is_deliberate and ", not " in str(error) else get_type_hints(callee.function)
    for name in (each.name for each in callee.parameters if each.kind is each.POSITIONAL_OR_KEYWORD):
        value = frame.f_locals.get(name)
        if value is not None and (wanted := _wanted(value, hints.get(name, Any))):
            return f"{callee.name} takes {wanted} as '{name}', not {_described(value)}{callee.usage()}"
    if is_deliberate:
        return f"{error}{callee.usage()}"
    unset = next((each.name for each in callee.parameters if frame.f_locals.get(each.name, each) is None), None)
    return (
        f"{callee.name} lacks an argument, probably '{unset}'{callee.usage()}"
        if unset and "NoneType" in str(error)
        else None
    )


def _is_running(frame: FrameType, function: Callable[..., Any]) -> bool:
    """Calls that one factory made share their code, and differ in their closures."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return function.__code__ is frame.f_code and all(
        frame.f_locals.get(name) is cell.cell_contents for name, cell in cells
    )


def _wanted(value: Any, hint: Any) -> str | None:
    """What the annotation asks for, if the value is clearly another kind of thing."""
    options = [get_origin(each) or each for each in (get_args(hint) if get_origin(hint) is UnionType else [hint])]
    if not all(isinstance(each, type) and each is not Any and each is not DType for each in options):
        return None
    is_ours = is_own_module(type(value).__module__) and not isinstance(value, Symbolic)
    ours = [each for each in options if is_own_module(each.__module__)]
    takes_numbers = any(each in (int, float, bool) for each in options)
    if isinstance(value, tuple(options)) or (not is_ours and (takes_numbers or not ours)):
        return None
    return " or ".join(["a number"] * takes_numbers + [f"a {each.__name__}" for each in ours]) or None


def _described(value: Any) -> str:
    if isinstance(value, Symbolic):
        return "a number"
    return str(value) if isinstance(value, int | float | Enum) else f"a {type(value).__name__}"
