"""What a kernel tells its build: its entries, its tiling keys and its tiling structs.

The vendor's build reads these from the preprocessed source, since they may depend on the tensors' types. So does this.
"""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from perfmodel.cpp import toolchain
from perfmodel.cpp.cache import cached
from perfmodel.cpp.operators.architectures import Architecture
from perfmodel.cpp.operators.template_keys import TEMPLATE_CONSTANTS
from perfmodel.cpp.operators.tensor_types import FORMATS, TENSOR_TYPES
from perfmodel.cpp.source.clang import ARCHITECTURE_MACROS
from perfmodel.cpp.source.includes import Includes
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.toolchain import CompileError

_CODES = {f"DT_{each.toolkit_name}": each.code for each in TENSOR_TYPES}
_CODES |= {f"FORMAT_{name}": code for code, name in enumerate(FORMATS)}
_PREPROCESS = ("-E", "-P", "-w", "-x", "c++", "-std=c++17", "-nostdinc", "-MD", "-MF", "read", "-Xclang", "-MG")
"""-MG lets missing headers pass. The toolkit's are among them, which is what keeps its macros in the text."""
_OF_INTEREST = re.compile(
    r"""\b(?:ASCENDC_TPL_(?:ARGS_DECL|SEL)|TILING_KEY_(?:IS|LIST)|REGISTER_TILING_\w+|__schedmode__)\s*\([^;{]*
    | \b__global__\b[^;{]*[;{] | \b(?:struct|class)\s+(?:alignas\s*\(\w+\)\s*)?\w+\s*[:{]
    | \b(?:TILING_KEY_VAR|g_tilingKey)\b""",
    re.VERBOSE,
)


def kernel_outline(source: KernelSource, architecture: Architecture) -> str:
    """The parts of the preprocessed text that the build reads, with the toolkit's macros left as they are written."""
    values = TEMPLATE_CONSTANTS | _CODES | {f"C_{name}": code for name, code in _CODES.items()} | dict(source.defines)
    macros = [
        f"__NPU_ARCH__={architecture.number}",
        "__DAV_VEC__",
        *ARCHITECTURE_MACROS[str(architecture.number)].split(),
    ]
    macros += [f"{name}={value}" for name, value in values.items()]
    includes = Includes(source)
    copies = {f'"{path}"': f'"{number}.h"' for number, path in enumerate(includes.files)}
    texts = [
        file.edited((start, end, copies.get(new, '"absent.h"')) for start, end, new in includes.edits[path])
        for path, file in includes.files.items()
    ]

    def build(entry: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="perfmodel-") as scratch:
            for number, text in enumerate(texts):
                Path(scratch, f"{number}.h").write_text(text, encoding="utf-8", errors="surrogateescape")
            command = [*toolchain.zig("clang"), *_PREPROCESS, *(f"-D{macro}" for macro in macros), "0.h", "-o", "-"]
            try:
                output = toolchain.run_compiler(command, source.path, cwd=Path(scratch))
            except CompileError as error:
                output = error.output  # Compiling the kernel will report the error, at its true place.
        (entry / "outline.txt").write_text(";\n".join(_OF_INTEREST.findall(output)), encoding="utf-8")

    key = ["kernel outline", toolchain.VERSION, _OF_INTEREST.pattern, macros, texts]
    return (cached(key, build) / "outline.txt").read_text(encoding="utf-8")
