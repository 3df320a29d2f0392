"""What can go wrong in an operator's own Python code."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfmodel.model.errors import InputError

_PACKAGES = {"en_dtypes": "en-dtypes", "tensorflow": "tensorflow-cpu", "sklearn": "scikit-learn"}
"""The modules that are installed under another name."""


class GoldenUnavailable(InputError):
    """The expected values cannot be worked out on this machine. The run stands, without a verdict."""


class GoldenBroken(InputError):
    """A golden failed, or what it returned does not fit the outputs."""


def package_needed(what: str, module: str) -> GoldenUnavailable:
    package = _PACKAGES.get(module, module)
    hint = f" (pip install {package})" if module in (*_PACKAGES, "torch", "scipy") else ""
    return GoldenUnavailable(f"{what} needs {module}, which is not installed{hint}")


@contextmanager
def blamed_on(file: Path, what: str) -> Iterator[None]:
    """Turns whatever the code of `file` raises, even a call of `exit`, into an error that gives its line."""
    try:
        yield
    except (GoldenUnavailable, GoldenBroken, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if module := _missing_module(error):
            raise package_needed(what, module) from None
        frames = traceback.extract_tb(error.__traceback__)
        own = [f"{frame.filename}:{frame.lineno}" for frame in frames if file.parent in Path(frame.filename).parents]
        happened = f"called exit({error.code!r})" if isinstance(error, SystemExit) else f"raised {_described(error)}"
        raise GoldenBroken(f"{what} {happened} (at {own[-1] if own else file})") from None


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


def _missing_module(error: BaseException | None) -> str | None:
    """Some goldens catch the failed import, and raise an error of their own."""
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__context__
    return None if error is None or error.name is None else error.name.partition(".")[0]
