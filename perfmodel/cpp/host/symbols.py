"""Finds the source file that defines what a link is missing."""

from __future__ import annotations

import re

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


def _plain_name(symbol: str) -> str:
    """`a::B::f` from `int a::B<int>::f[abi:cxx11](long) const`."""
    if operator := re.search(r"^(.*::)?operator\b", symbol):
        return f"{_plain_name(operator[1] or '')}operator"
    name = re.sub(r"\[abi:\w+\]", "", symbol)
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.partition("(")[0].rpartition(" ")[2]
