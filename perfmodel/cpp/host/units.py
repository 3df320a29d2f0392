"""Groups an operator's files into units, since reading their common headers once takes most of the time off."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from perfmodel.cpp.operators.folder import source_text

_WORD = re.compile(r"[A-Za-z_]\w*")
_LOCAL_NAME = re.compile(
    r"""^(?:(?:static|inline|constexpr|const)\b[^=(;{\[]*?(\w+)\s*[=(;{\[]
    | (?:struct|class|enum(?:\s+class)?|using|\#\s*define)\s+(?!namespace\b)(\w+))""",
    re.VERBOSE | re.MULTILINE,
)
_UNNAMED_NAMESPACE = re.compile(r"^namespace\s*\{(.*?)^\}(?!\n\n*\w[^\n]*\()", re.MULTILINE | re.DOTALL)
_DECLARED_NAME = re.compile(r"^ {0,4}\w[\w:<>, *&]*[ *&](\w+)\s*[=({\[]", re.MULTILINE)


def units_of(files: Sequence[Path]) -> list[list[Path]]:
    """Two files stay apart if one uses a word that the other keeps to itself, for it might then mean something else."""
    words, local = {}, {}
    for file in files:
        code = source_text(file)
        words[file] = set(_WORD.findall(code))
        hidden = _DECLARED_NAME.findall("\n".join(_UNNAMED_NAMESPACE.findall(code)))
        local[file] = {"".join(groups) for groups in _LOCAL_NAME.findall(code)} | set(hidden)
    units: list[list[Path]] = []
    for file in files:
        fitting = (unit for unit in units if not any(local[earlier] & words[file] for earlier in unit))
        if (unit := next(fitting, None)) is None:
            units.append(unit := [])
        unit.append(file)
    return units
