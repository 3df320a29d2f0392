"""Says which public checkout has what an operator's build is missing."""

from __future__ import annotations

import re

from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.cpp.toolchain import CompileError

MISSING_HEADER = re.compile(r"^(\S[^\n]*?:\d+):\d+: fatal error: '?([^':\n]+)(?:' file not found|: No such file)", re.M)
_OPBASE_HEADER = re.compile(
    r"""(op_common|atvoss)/.* | log/(log|error_code)\.h | (op_host/)?util/\w+\.h
    | (op_host/)?(infershape_\w+_util|tiling_base_class|tiling_base_util)\.h""",
    re.VERBOSE,
)
_DEVKIT_HEADER = re.compile(r"(tiling|adv_api|lib)/.*")
DEVKIT_NAME = re.compile(
    r"\b(AscendC::[A-Z]\w+|matmul_tiling::\w+|Get\w+(TmpSize|TmpBufferFactorSize)|(SoftMax|TopK)\w*Tiling\w*|TCubeTiling)\b"
)
_LIBRARY_HEADER = re.compile(
    r"(op_host|error|log|tiling_base|err)/\w+\.h|error_util\.h|\w+/\w+/op_(host|kernel)/.*|\.\./.*"
)


def _giving(checkout: str) -> str:
    return f"clone https://gitcode.com/cann/{checkout} and name it with --sources (sources= in Python)"


def explained(error: CompileError, folder: OperatorFolder) -> CompileError:
    """The error, with what to do about it if the cause is a checkout that was not given."""
    advice = []
    if header := MISSING_HEADER.search(error.output):
        message = f"{header[1]} includes {header[2]}, which was not found"
        if _OPBASE_HEADER.fullmatch(header[2]):
            advice.append(f"It is in opbase: {_giving('opbase')}.")
        elif _LIBRARY_HEADER.fullmatch(header[2]) and not folder.library:
            advice.append("It belongs to the operator's own library: name that checkout with --sources.")
        elif _DEVKIT_HEADER.fullmatch(header[2]):
            advice.append(f"It is in asc-devkit: {_giving('asc-devkit')}.")
        else:
            advice.append("Name the checkout that has it with --sources (sources= in Python).")
    else:
        message = str(error)
        has_devkit = any((checkout / "include/adv_api").is_dir() for checkout in folder.checkouts)
        if (DEVKIT_NAME.search(error.output) or "'AscendC'" in error.output) and not has_devkit:
            advice.append(f"Ascend C's tiling helpers are in asc-devkit: {_giving('asc-devkit')}.")
    if folder.missing_dependencies:
        advice.append(
            f"Its build files name dependencies that were not found: {', '.join(folder.missing_dependencies)}."
        )
    return CompileError("\n".join([message, *advice]), error.output)
