"""What a link is missing: which source file defines it, and a placeholder if none does."""

from __future__ import annotations

import re
from collections.abc import Sequence

PLACEHOLDER_STATUS = 127
"""What a program exits with when it calls a placeholder."""

_UNDEFINED = re.compile(
    r"""undefined\ reference\ to\ [`'](.+)'  # GNU's linkers
    | undefined\ (?:hidden\ )?symbol:\ (.+)  # LLVM's
    | "(.+)",\ referenced\ from  # Apple's""",
    re.VERBOSE,
)


def undefined_symbols(linker_output: str) -> list[str]:
    return list(dict.fromkeys("".join(groups).strip() for groups in _UNDEFINED.findall(linker_output)))


def seems_to_define(code: str, header: str, symbol: str) -> bool:
    """Whether a source has the look of defining a function or variable. The next link shows if it does.

    `header` is the source's own, where a class may get the name that the source uses for it.
    """
    is_table = symbol.startswith(("vtable for ", "typeinfo for ", "VTT for "))
    *scopes, name = _plain_name(symbol).split("::")
    if name not in code or any(scope not in code and scope not in header for scope in scopes):
        return False
    if is_table:
        return bool(re.search(rf"\b{name}::", code))
    name = r"operator\b[^(]*(?:\(\))?" if name == "operator" else re.escape(name)
    before = r"^[ \t]*(?!static\b|extern\s+[^\"\s]|return\b|else\b)(?:[\w:<>,*&\"]+[ \t]+)*?[*&]*(?:[\w<>, ]+::)*"
    after = (
        r"\s*(?:<[^;{}()]*>)?\s*\([^;]*?\)[\s\w]*(?::[^;]*?)?(?:\{|=\s*default)" if "(" in symbol else r"\s*[=\[{(;]"
    )
    lines = (code.rfind("\n", 0, found.start()) + 1 for found in re.finditer(rf"(?<!\w){name}(?!\w)", code))
    definition = re.compile(before + name + after, re.MULTILINE)
    return any(definition.match(code, start) for start in lines)


def placeholders(symbols: Sequence[str], objects: bytes) -> str:
    """C++ that defines the missing functions, each to end the program. A missing variable gets none.

    Linkers print readable names, so the mangled ones are looked for in the objects. That may find a namesake too, which
    does no harm: a placeholder is weak, and gives way to a real definition.
    """
    mangled = {name.decode() for name in re.findall(rb"_Z\w+", objects)}
    names: set[str] = set()
    for symbol in (symbol for symbol in symbols if "(" in symbol):
        parts = [f"{len(part)}{part}" for part in _plain_name(symbol).split("::") if part != "operator"]
        start = re.compile(rf"_Z[NK]*{'(?:I.*E)?'.join(parts)}")
        names.update(filter(start.match, mangled))
    return "".join(
        f'[[gnu::weak]] void missing{number}() __asm__("{name}");\n'
        f"void missing{number}() {{ std::_Exit({PLACEHOLDER_STATUS}); }}\n"
        for number, name in enumerate(sorted(names))
    )


def _plain_name(symbol: str) -> str:
    """`a::B::f` from `int a::B<int>::f[abi:cxx11](long) const`."""
    if operator := re.search(r"^(.*::)?operator\b", symbol):
        return f"{_plain_name(operator[1] or '')}operator"
    name = re.sub(r"\[abi:\w+\]", "", symbol)
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.partition("(")[0].rpartition(" ")[2]
