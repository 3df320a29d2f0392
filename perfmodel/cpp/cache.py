"""Keeps what compilers make, and hands it back only while everything that it was made from is unchanged.

An entry is the folder `KEY-CONTENT`. KEY stands for what is known before a build, such as its command, and CONTENT for
the files that the build turned out to read. An entry appears by one rename, so other processes never see half of it.
Entries are spread over folders by the start of their key, so that finding one stays quick among many thousands.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from perfmodel.model.errors import InputError

FOLDER_VARIABLE = "PERFMODEL_CACHE"
SIZE_LIMIT = 5 << 30
"""Past this many bytes, the entries that have gone unused for longest are removed."""

_FORMAT = "compiled-1"
_MANIFEST = "made-from.json"
_SECONDS_IN_USE = 600
"""An entry that was handed out this recently is never removed, since another process may be about to read it."""
_SECONDS_BETWEEN_TRIMS = 300
_SECONDS_TO_SETTLE = 3
_INCLUDE = re.compile(rb'(?:#\s*(?:include|include_next|import)|__has_include\w*\s*\()\s*["<]([^">\n]+)[">]')

Build = Callable[[Path], Iterable[str | os.PathLike[str]] | None]


def cache_folder() -> Path:
    """Where the entries are. It exists once this returns."""
    if not (root := os.environ.get(FOLDER_VARIABLE)):
        from platformdirs import user_cache_dir

        root = user_cache_dir("perfmodel", appauthor=False)
    folder = Path(root).absolute() / _FORMAT
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot keep compiled code in {root}: {error.strerror}; set {FOLDER_VARIABLE}") from None
    return folder


def cached(key: object, build: Build) -> Path:
    """The folder that `build` filled, now or in an earlier run. Its files are only to be read.

    `key` is everything but files that decides the result, as JSON values and paths. `build` takes an empty folder,
    which is renamed afterwards. It returns the paths that the result depends on: those that it read, and those that it
    would have read if they existed. Processes that want the same key wait for one build.
    """
    name = _digest(json.dumps(key, default=os.fspath, sort_keys=True).encode())
    folder = cache_folder() / name[:2]
    if entry := _fresh_entry(folder, name):
        return entry
    from filelock import FileLock

    folder.mkdir(exist_ok=True)
    with FileLock(folder / f"{name}.lock"):
        entry = _fresh_entry(folder, name) or _new_entry(folder, name, build)
    _trim(folder.parent)
    return entry


def cached_bytes(key: object, make: Callable[[], bytes]) -> bytes:
    """For a result that depends on no file."""

    def build(folder: Path) -> None:
        (folder / "bytes").write_bytes(make())

    return (cached(key, build) / "bytes").read_bytes()


def included_files(dependency_file: Path, include_dirs: Sequence[str | os.PathLike[str]]) -> set[str]:
    """The paths that a compilation depends on, from the file that `-MD -MF` wrote and the folders that it searched.

    They are the files that it read, and every place where a new file could take over one of their includes.
    """
    rule = os.fsdecode(dependency_file.read_bytes()).replace("\\\n", " ").partition(": ")[2]
    words = re.findall(r"(?:\\ |\S)+", rule)
    read = {os.path.join(os.getcwd(), re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words}
    searched = [os.path.abspath(folder) for folder in include_dirs]
    names: set[str] = set()
    places: set[str] = set()
    for path in read:
        with contextlib.suppress(OSError):
            spelled = {os.fsdecode(name) for name in _INCLUDE.findall(Path(path).read_bytes())}
            places |= {os.path.join(os.path.dirname(path), name) for name in spelled}
            # The second set covers includes that a macro spells.
            names |= spelled | {path[len(folder) + 1 :] for folder in searched if path.startswith(folder + os.sep)}
    places |= {os.path.join(folder, name) for folder in searched for name in names}
    return read | {_first_missing_part(place) for place in places}


def _first_missing_part(path: str) -> str:
    """One missing folder stands for all that could come to be in it, which keeps the list of places short."""
    while not os.path.exists(parent := os.path.dirname(path)) and parent != path:
        path = parent
    return path


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _state(path: str) -> str:
    """What is at a path now. Of a folder, only its presence counts."""
    try:
        status = os.stat(path)
        # The clock of a file system is coarse, so a file that has just changed could change again unseen.
        is_settled = time.time() - status.st_ctime > _SECONDS_TO_SETTLE
        read = _file_digest if is_settled else _file_digest.__wrapped__
        return read(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:
        return "folder" if os.path.isdir(path) else "absent"


@lru_cache(maxsize=20_000)
def _file_digest(path: str, _version: object) -> str:
    with open(path, "rb") as file:
        return _digest(file.read())


def _fresh_entry(folder: Path, name: str) -> Path | None:
    for entry in folder.glob(f"{name}-*"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            manifest = json.loads((entry / _MANIFEST).read_bytes())
            is_whole = all((entry / file).stat().st_size == size for file, size in manifest["sizes"].items())
            if is_whole and all(_state(path) == state for path, state in manifest["states"].items()):
                with contextlib.suppress(OSError):
                    os.utime(entry)
                return entry
    return None


def _new_entry(folder: Path, name: str, build: Build) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="building-", dir=folder))
    try:
        start = time.time_ns()
        paths = {os.path.join(os.getcwd(), path) for path in build(scratch) or ()}
        states = {path: _state(path) for path in sorted(paths) if not path.startswith(str(scratch))}
        # Nothing says whether the build saw a file before or after an edit during it, so such a result serves once.
        states |= {path: "edited" for path in states if _changed_since(path, start)}
        sizes = {str(file.relative_to(scratch)): file.stat().st_size for file in scratch.rglob("*") if file.is_file()}
        manifest = json.dumps({"states": states, "sizes": sizes}).encode()
        (scratch / _MANIFEST).write_bytes(manifest)
        entry = folder / f"{name}-{_digest(manifest)}"
        shutil.rmtree(entry, ignore_errors=True)
        return scratch.rename(entry)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _changed_since(path: str, nanoseconds: int) -> bool:
    """Entries that the build itself asked the cache for are new, but they never change."""
    is_source = os.path.isfile(path) and f"{os.sep}{_FORMAT}{os.sep}" not in path
    return is_source and nanoseconds < os.stat(path).st_ctime_ns <= time.time_ns()


def _trim(folder: Path) -> None:
    """Brings the cache under its limit. Another process may be doing the same, so any file may vanish meanwhile."""
    stamp = folder / "last-trimmed"
    if stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _SECONDS_BETWEEN_TRIMS:
        return
    stamp.touch()
    entries = []
    for entry in folder.glob("??/*-*"):
        with contextlib.suppress(OSError):
            size = sum(file.stat().st_size for file in os.scandir(entry))
            entries.append((entry.stat().st_mtime, size, str(entry)))
    excess = sum(size for _, size, _ in entries) - SIZE_LIMIT
    for last_used, size, path in sorted(entries):
        if excess <= 0 or time.time() - last_used < _SECONDS_IN_USE:
            break
        shutil.rmtree(path, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.remove(f"{path.rpartition('-')[0]}.lock")
        excess -= size
