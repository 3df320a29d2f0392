"""Writes output files so that none is ever half written, and none of the user's is lost."""

from __future__ import annotations

import csv
import hashlib
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from perfmodel.model.errors import InputError

MANIFEST = ".perfmodel.json"
FORMAT = 1

Digests = dict[str, list[str]]
"""The SHA-256 of each file that we wrote, by name. While a file is being replaced, both old and new are listed."""


class Folder:
    """A destination for the files `names`. Making one checks it and changes nothing on disk."""

    def __init__(self, path: str | os.PathLike[str], names: Iterable[str] = ()) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
            raise InputError(f"the output folder must be a path, not {path!r}")
        self.path, self.names = Path(os.path.expanduser(path)), tuple(names)
        self._owned(self.names)

    def write(self, files: Mapping[str, str | bytes]) -> list[Path]:
        contents = {k: v.encode(errors="replace") if isinstance(v, str) else v for k, v in files.items()}
        owned = self._owned(contents)
        new = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
        either = {name: [*owned.get(name, ()), *digests] for name, digests in new.items()}
        steps = [(MANIFEST, _manifest(owned | either)), *contents.items(), (MANIFEST, _manifest(owned | new))]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            write_whole([(self.path / name, content) for name, content in steps])
        except OSError as error:
            raise self._unusable(error.strerror) from None
        return [self.path / name for name in contents]

    def remove(self, names: Iterable[str]) -> list[Path]:
        """Removes those of the files that we wrote and that have not changed since, and returns them."""
        owned = self._owned(())
        try:
            ours = [name for name in names if _digest(self.path / name) in owned.get(name, ())]
            for name in ours:
                (self.path / name).unlink()
                del owned[name]
            if ours and owned:
                write_whole([(self.path / MANIFEST, _manifest(owned))])
            elif ours:
                (self.path / MANIFEST).unlink()
        except OSError as error:
            raise self._unusable(error.strerror) from None
        return [self.path / name for name in ours]

    def _owned(self, names: Iterable[str]) -> Digests:
        """What we wrote here before. Raises `InputError` if writing `names` would fail or lose anything."""
        try:
            nearest = next(place for place in (self.path, *self.path.absolute().parents) if os.path.lexists(place))
            if not nearest.is_dir():
                raise self._unusable(f"{nearest} is not a folder")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise self._unusable(f"{nearest} is read-only")
            owned = self._read_manifest()
            for name in names:
                if os.path.lexists(path := self.path / name) and _digest(path) not in owned.get(name, ()):
                    why = "has been changed since perfmodel wrote it" if name in owned else "is not perfmodel's"
                    raise InputError(f"{path} {why}, so it is not overwritten. Move it, or choose another folder")
        except OSError as error:
            raise self._unusable(error.strerror) from None
        return owned

    def _read_manifest(self) -> Digests:
        if not os.path.lexists(path := self.path / MANIFEST):
            return {}
        try:
            manifest = json.loads(path.read_bytes() if path.is_file() else b"")
            if manifest["format"] != FORMAT:
                raise self._unusable(f"{MANIFEST} has format {manifest['format']}, and this version reads {FORMAT}")
            return {name: list(digests) for name, digests in manifest["files"].items()}
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise self._unusable(f"its {MANIFEST} is damaged. Choose another folder") from None

    def _unusable(self, cause: str | None) -> InputError:
        return InputError(f"cannot write to {self.path}: {cause}")


def write_whole(files: Sequence[tuple[Path, bytes]]) -> None:
    """No file appears, or is replaced, until all the new ones are on disk."""
    drafts = [path.with_name(f".{path.name}.{os.urandom(6).hex()}.part") for path, _ in files]
    try:
        for draft, (_, content) in zip(drafts, files, strict=True):
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for draft, (path, _) in zip(drafts, files, strict=True):
            os.replace(draft, path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _manifest(files: Digests) -> bytes:
    return json.dumps({"format": FORMAT, "files": files}, indent=1).encode()


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def csv_text(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in (header, *rows))
    return text.getvalue()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return ("'" * is_formula + cell).replace("\r", " ")
