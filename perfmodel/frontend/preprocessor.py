"""Includes and macros, through pcpp, with the macros that the 950's compiler defines."""

from __future__ import annotations

import glob
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice, product
from pathlib import Path
from typing import Any

import pcpp

from perfmodel.frontend.tokens import SPELLINGS
from perfmodel.model.errors import InputError

HEADERS = Path(__file__).with_name("headers")
DEEPEST_INCLUDES, MOST_INCLUDES = 64, 2_000
DEEPEST_MACROS, MOST_MACRO_TOKENS = 128, 500_000
LARGEST_FILE = 4 << 20
_MOST_FOLDERS_SEARCHED = 3_000

_REPLACED = re.compile(r"(.*/)?(kernel_operator\w*|kernel_\w+_intf|kernel_tiling|kernel_tensor|kernel_tpipe)\.h")
"""The toolkit's headers that are never read, since `headers/` stands for them."""
_OPTIONAL = re.compile(
    r"""(acl|aclnn|adv_api|basic_api|c_api|simt_api|tensor_api|aicpu_api|lib|register|graph|exe_graph|platform|toolchain
        |ascendc|torch|torch_npu|ATen|c10|pybind11|sys|utils/(debug|std|base|tiling))/.*
    | tiling/(tiling_api\.h|platform/.*) | op_kernel/(math|platform)_util\.h | aclrtlaunch_\w+\.h
    | (kernel_(common|type|utils|macros|log|event|reg|base_types|pop_stack_buffer|struct_\w+)|tikicpulib|securec
        |cpu_debug_launch|assert|ctype|errno|fcntl|float|inttypes|limits|math|std\w+|string|time|unistd|dlfcn)\.h
    | [a-z_]+""",
    re.VERBOSE,
)
"""Headers of the toolkit, of host frameworks and of the standard library. They are read only if they are at hand."""
_TOOLKIT_INTERNAL = "__ASCENDC_INCLUDE_INTERNAL_HEADERS__"
_DIGIT_SEPARATORS = re.compile(r"\b\d\w*(?:'\w+)+")
_HAS_INCLUDE = re.compile(r'__has_include\s*\(\s*["<]([^">\n]*)[">]\s*\)')
_TYPE_CODES = {"float": "DT_FLOAT", "half": "DT_FLOAT16", "bfloat16_t": "DT_BF16"}


def read_source(path: str | Path) -> str:
    if os.path.getsize(path) > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB for a source file")
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is binary or UTF-16; save it as UTF-8")
    return _DIGIT_SEPARATORS.sub(lambda number: number[0].replace("'", ""), text)


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    evaluator: Any

    def __init__(self, main: Path) -> None:
        super().__init__()
        self.rewrite_paths: list[Any] = []
        self._main, self._place = main, str(main)
        self._includes = self._macro_depth = self._macro_tokens = 0
        self._needed: InputError | None = None
        self._evaluate = self.evaluator
        self.evaluator = self._checked_value

    def _checked_value(self, tokens: list[Any], **names: Any) -> Any:
        """pcpp gives a remainder the sign of the divisor, and C that of the dividend."""
        if "%" in (texts := {token.value for token in tokens}) and texts & {"-", "~"}:
            self._needed = InputError(f"{self._place}: '%' beside a negation or subtraction is not supported in #if")
            raise self._needed
        return self._evaluate(tokens, **names)

    def text_of(self, path: str | Path) -> str:
        """A file's text, with `__has_include` answered, which pcpp does not know."""

        def answer(query: re.Match[str]) -> str:
            is_at_hand = any(
                os.path.isfile(os.path.join(folder, query[1])) for folder in (Path(path).parent, *self.path)
            )
            return str(int(is_at_hand or bool(_REPLACED.fullmatch(query[1]))))

        return _HAS_INCLUDE.sub(answer, read_source(path))

    def on_error(self, file: str, line: int, msg: str) -> None:
        raise self._needed or InputError(f"{file}:{line}: {msg}")

    def on_file_open(self, is_system_include: bool, includepath: str) -> io.StringIO:
        if not os.path.isfile(includepath):
            raise FileNotFoundError(includepath)
        self._includes += 1
        if self.include_depth > DEEPEST_INCLUDES:
            raise InputError(f"{self._place}: includes nest deeper than the limit of {DEEPEST_INCLUDES}; add a guard")
        if self._includes > MOST_INCLUDES:
            raise InputError(f"{self._place}: more files are included than the limit of {MOST_INCLUDES:,}")
        return io.StringIO(self.text_of(includepath))

    def on_directive_handle(self, directive: Any, toks: list[Any], ifpassthru: bool, precedingtoks: Any) -> bool:
        self._place = f"{directive.source}:{directive.lineno}"
        if not toks and directive.value in ("include", "define", "undef", "if", "ifdef", "ifndef", "elif", "pragma"):
            raise InputError(f"{self._place}: #{directive.value} has nothing after it")
        name = "".join(token.value for token in toks).strip('"<> ')
        if directive.value == "include" and _REPLACED.fullmatch(name):
            raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)
        if directive.value == "include" and (sibling := _in_sibling_operator(name, Path(directive.source))):
            toks[0].value = f'"{sibling.as_posix()}"'
        return True

    def evalexpr(self, tokens: list[Any]) -> Any:
        return super().evalexpr([part for token in tokens for part in self._respelled(token)])

    def _respelled(self, token: Any) -> list[Any]:
        """`or` as `||`, and the like."""
        parts = self.tokenize(SPELLINGS[token.value]) if token.value in SPELLINGS else [token]
        for part in parts:
            part.source, part.lineno = token.source, token.lineno
        return parts

    def on_directive_unknown(
        self, directive: Any, toks: list[Any], ifpassthru: bool, precedingtoks: Any
    ) -> bool | None:
        if directive.value == "pragma" and toks[0].value == "pack":
            return None  # it stays in the text
        if directive.value not in ("pragma", "warning", "line"):
            raise InputError(f"{self._place}: #{directive.value} {''.join(token.value for token in toks).strip()}")
        return True

    def on_include_not_found(self, is_malformed: bool, is_system_include: bool, curdir: str, includepath: str) -> None:
        if is_malformed or not (_OPTIONAL.fullmatch(includepath) or _TOOLKIT_INTERNAL in self.macros):
            folder = next(_folders_holding(includepath, self._main), "DIR")
            raise InputError(
                f"{self._place}: cannot find '{includepath}'; add -I {folder} (include_dirs in Python)"
                + (" for the folder that holds it" if folder == "DIR" else "")
            )
        raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)

    def on_unknown_macro_in_expr(self, ident: str) -> Any:
        if ident == "TILING_KEY_VAR" or ident.startswith("ORIG_DTYPE_"):
            name = ident.removeprefix("ORIG_")
            self._needed = InputError(
                f"{self._place}: this condition needs {name}; set it with -D {name}=... (defines)"
            )
            raise self._needed
        return 1 if ident == "true" else 0

    def expand_macros(self, tokens: list[Any], expanding_from: Any = ()) -> Any:
        parts, expanded = [tokens] if self._macro_depth else _statements(tokens), []
        self._macro_depth += 1
        try:
            for part in parts:
                expanded += super().expand_macros(part, list(expanding_from))
        finally:
            self._macro_depth -= 1
        self._macro_tokens += len(expanded) if self._macro_depth else 0
        if self._macro_tokens > MOST_MACRO_TOKENS or self._macro_depth > DEEPEST_MACROS:
            limit = f"{MOST_MACRO_TOKENS:,} tokens or {DEEPEST_MACROS} levels"
            name = f" {expanding_from[0]}" if expanding_from else ""
            raise InputError(f"{self.source}: the expansion of macro{name} passes the limit of {limit}")
        return expanded


def _statements(tokens: list[Any]) -> list[list[Any]]:
    """Pieces that no macro call spans. pcpp's time grows with the square of what it is given at once."""
    parts: list[list[Any]] = [[]]
    depth = 0
    for token in tokens:
        parts[-1].append(token)
        depth += (token.value == "(") - (token.value == ")")
        if token.value == ";" and not depth:
            parts.append([])
    return parts


def _in_sibling_operator(include: str, includer: Path) -> Path | None:
    """The operator libraries' build puts each `op_kernel` folder beside the others, under its operator's name."""
    if not include.startswith("../") or (includer.parent / include).is_file():
        return None
    home = next((folder for folder in includer.parents if folder.name == "op_kernel"), None)
    if home is None or (home / include).is_file():
        return None
    for start in (includer.parent.relative_to(home), ""):
        operator, *rest = Path(os.path.normpath(Path(home.parent.name, start, include))).parts
        wanted = glob.escape(str(Path("common/inc" if operator == "inc" else operator, "op_kernel", *rest)))
        for root, between in product(home.parents[1:3], ("", "*")) if operator != ".." else ():
            if found := sorted(root.glob(str(Path(between, wanted)))):
                return found[0]
    return None


def _folders_holding(include: str, main: Path) -> Iterator[str]:
    """Folders near the source that would make an include resolve, nearest first."""
    for root in main.resolve().parents[:4]:
        if len(root.parts) > 2 or root == main.resolve().parent:
            for folder, _, _ in islice(os.walk(root), _MOST_FOLDERS_SEARCHED):
                if os.path.isfile(os.path.join(folder, include)):
                    yield folder


def _definitions(defines: Mapping[str, Any]) -> Iterator[str]:
    for name, value in defines.items():
        text = "1" if value is None else str(int(value) if isinstance(value, bool) else value)
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", str(name)) or "\n" in text:
            raise InputError(f"cannot define {name!r} as {text!r}: a macro has a plain name and a value of one line")
        if name.startswith("DTYPE_") and f"ORIG_{name}" not in defines:
            code = _TYPE_CODES.get(text, "DT_" + text.removesuffix("_t").upper().replace("FP8", "FLOAT8"))
            yield f"ORIG_{name} {code}"
        yield f"{name} {text}"


def preprocess(path: Path, include_dirs: Sequence[Path], defines: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The text of each line after expansion, with its `file:line`."""
    engine = _Preprocessor(path)
    for folder in include_dirs:
        engine.add_path(os.path.abspath(folder))
    given = "".join(f"#define {definition}\n" for definition in _definitions(defines))
    if "TILING_KEY_VAR" in defines:
        given += "#undef TILING_KEY_IS\n#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))\n"
    for text, name in ((read_source(HEADERS / "macros.h") + given, "<defines>"), (engine.text_of(path), str(path))):
        engine.parse(text, os.path.abspath(name))
        tokens = list(iter(engine.token, None))
    return [
        (_spelled(list(line)), f"{source}:{number}")
        for (source, number), line in groupby(tokens, lambda token: (token.source, token.lineno))
    ]


def _spelled(tokens: list[Any]) -> str:
    """Text that reads as these tokens again: `-` before a macro that starts with `-` must not become `--`."""
    runs = groupby(tokens, lambda token: getattr(token, "expanded_from", None) or [])
    return " " + " ".join("".join(token.value for token in run) for _, run in runs)
