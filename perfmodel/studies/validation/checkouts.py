"""Finds the source that a case names, among the user's checkouts and in their git histories."""

from __future__ import annotations

import re
import subprocess
import tarfile
from collections.abc import Sequence
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.source.request import PathLike, checkouts_of
from perfmodel.model.errors import InputError

_SIGNS_OF_TOOLKIT = ("pkg_inc/op_common", "include/op_common", "include/adv_api")
"""The folders that mark opbase and asc-devkit, on which operators of any repository build."""
_NOT_BUILT = ("tests", "docs", "figures")


class Checkouts:
    """Each of `sources` is a checkout, or a folder that holds checkouts."""

    def __init__(self, sources: Sequence[PathLike]) -> None:
        given = [Path(folder) for folder in checkouts_of(sources)]
        inside = [child for folder in given if not _has_history(folder) for child in sorted(folder.iterdir())]
        self._folders = list(dict.fromkeys([*given, *filter(Path.is_dir, inside)]))
        self.toolkit = list(
            dict.fromkeys(each for sign in _SIGNS_OF_TOOLKIT for each in self._folders if (each / sign).is_dir())
        )
        self._roots: dict[tuple[str, str | None], Path] = {}

    def others(self, root: Path) -> list[Path]:
        """The toolkit, and then every other repository, since one library's operator may depend on another's."""
        return list(dict.fromkeys([*self.toolkit, *(f for f in self._folders if f != root and _has_history(f))]))

    def locate(self, repo: str, commit: str | None, path: str) -> tuple[Path, Path]:
        """The repository's top folder as it was at `commit`, and the place of `path` in it."""
        if Path(path).is_absolute() or ".." in Path(path).parts:
            raise InputError(f"a case's path must lie inside its repository, and {path} does not")
        if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
            raise InputError(f"commit must be a git hash, not {commit!r:.60}")
        if (repo, commit) not in self._roots:
            self._roots[repo, commit] = self._root(repo, commit, path)
        root = self._roots[repo, commit]
        if not (root / path.partition(":")[0]).exists():
            raise InputError(f"{repo} has no {path}" + (f" at commit {commit[:10]}" if commit else ""))
        return root, root / path

    def _root(self, repo: str, commit: str | None, path: str) -> Path:
        name = repo.rpartition("/")[2].lower()
        candidates = [each for each in self._folders if each.name.lower() == name]
        candidates += [each for each in self._folders if (each / path.partition(":")[0]).exists()]
        with_history = [each for each in dict.fromkeys([*candidates, *self._folders]) if _has_history(each)]
        if commit is not None:
            holders = {each: full for each in with_history if (full := _full_hash(each, commit))}
            for folder in (each for each, full in holders.items() if full == _full_hash(each, "HEAD")):
                return folder
            for folder, full in holders.items():
                return _as_it_was(folder, full)
        if not candidates:
            raise InputError(f"no checkout of {repo} is among the sources; give it, or its folder, with --sources")
        if commit is not None and candidates[0] in with_history:
            raise InputError(f"commit {commit[:10]} is not in the git history of {candidates[0]}; fetch it there")
        return candidates[0]


def _has_history(folder: Path) -> bool:
    return (folder / ".git").exists()


def _full_hash(checkout: Path, revision: str) -> str:
    """Empty if the history lacks it."""
    command = ["git", "-C", str(checkout), "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except FileNotFoundError:
        raise InputError(f"git is needed to tell which commit {checkout} holds, and it is not installed") from None
    if answer.returncode > 1:
        raise InputError(f"git cannot read {checkout}: {answer.stderr.strip()}")
    return answer.stdout.strip()


def _as_it_was(checkout: Path, commit: str) -> Path:
    """A copy in the cache. `git archive` changes nothing in the checkout."""

    def extract(folder: Path) -> None:
        archive, left_out = folder / "tree.tar", [f":(exclude,glob)**/{name}/**" for name in _NOT_BUILT]
        command = ["git", "-C", str(checkout), "archive", f"--output={archive}", commit, "--", *left_out]
        if (
            answer := subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        ).returncode:
            raise InputError(f"git cannot take commit {commit[:10]} from {checkout}: {answer.stderr.strip()}")
        with tarfile.open(archive) as tree:
            tree.extractall(folder / "tree", (each for each in tree if each.isfile()), filter="data")
        archive.unlink()

    return cached(["source at a commit", commit], extract) / "tree"
