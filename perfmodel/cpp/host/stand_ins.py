"""Sets up what all host code is built with: our headers under the toolkit's names, and the driver program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.host.compiler import HostCompiler, ObjectFile, host_compiler
from perfmodel.cpp.operators.template_keys import TEMPLATE_CONSTANTS
from perfmodel.cpp.operators.tensor_types import FORMATS, TENSOR_TYPES
from perfmodel.cpp.toolchain import Argument

_HERE = Path(__file__).parent

_CONTEXT_HEADERS = """compute_node_info continuous_vector extended_kernel_context infer_datatype_context
    infer_shape_context infer_shape_range_context kernel_context kernel_run_context range runtime_attrs shape
    storage_format storage_shape stride tensor tiling_context tiling_data tiling_parse_context"""
_TOOLKIT_HEADERS = {
    "": "securec dlog_pub slog",
    "aclnn/opdev": "platform",
    "ascendc/host_api/tiling": "template_argument",
    "base": "alog_pub dlog_pub err_msg log_types",
    "exe_graph/runtime": _CONTEXT_HEADERS,
    "graph": "ascend_string c_types error_codes ge_error_codes graph operator tensor types",
    "graph/utils": "type_utils",
    "platform": "platform_ascendc platform_info platform_info_def platform_infos_def soc_spec",
    "register": "device_op_impl_registry op_config_registry op_def op_def_registry op_impl_registry"
    " register register_types tilingdata_base",
    "runtime": _CONTEXT_HEADERS,
    "tiling": "template_argument",
    "tiling/platform": "platform_ascendc",
    "toolchain": "log_types slog",
    "util": "extern_math_util",
    "utils": "extern_math_util",
    "utils/tiling": "template_argument",
    "utils/tiling/platform": "platform_ascendc",
}
"""By folder, the headers whose contents `toolkit.h` has already given."""
_READ_ON_REQUEST = {"nlohmann/json.hpp": "json.h", "graph/operator_reg.h": "prototypes.h"}


@dataclass(frozen=True)
class StandIns:
    """Compiles host sources as the toolkit would."""

    compiler: HostCompiler
    flags: tuple[Argument, ...]
    headers: Path
    """Searched before any other folder."""

    @classmethod
    def set_up(cls) -> StandIns:
        files = {f"{folder}/{name}.h": "" for folder, names in _TOOLKIT_HEADERS.items() for name in names.split()}
        files |= {name: f'#include "{_HERE / "toolkit" / ours}"\n' for name, ours in _READ_ON_REQUEST.items()}
        compiler, headers = host_compiler(), folder_of(files | _tables())
        precompiled = compiler.precompile(_HERE / "toolkit/toolkit.h", [headers, _HERE])
        return cls(compiler, tuple(precompiled), headers)

    def compile(self, sources: Sequence[Path], include_dirs: Sequence[Path]) -> ObjectFile:
        return self.compiler.compile(sources, self.flags, [self.headers, *include_dirs])

    def driver(self) -> ObjectFile:
        return self.compile(sorted((_HERE / "driver").glob("*.cpp")), [])


def folder_of(files: Mapping[str, str | Path]) -> Path:
    """A folder in the cache with these files. A path stands for a link to that folder."""

    def build(folder: Path) -> None:
        for name, contents in files.items():
            path = folder / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(contents, Path):
                path.symlink_to(contents, target_is_directory=True)
            else:
                path.write_text(contents, encoding="utf-8")

    return cached(["folder of", files], build)


def _tables() -> dict[str, str]:
    types = " ".join(f"ROW({each.toolkit_name}, {each.code}, {each.bits})" for each in TENSOR_TYPES)
    formats = " ".join(f"ROW({name}, {code})" for code, name in enumerate(FORMATS))
    constants = "".join(f"#define {name} {value}\n" for name, value in TEMPLATE_CONSTANTS.items())
    return {
        "perfmodel_tables.h": f"#define PERFMODEL_TYPES(ROW) {types}\n#define PERFMODEL_FORMATS(ROW) {formats}\n",
        "perfmodel_template_constants.h": constants,
    }
