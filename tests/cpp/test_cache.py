import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from perfmodel.cpp import cache
from perfmodel.cpp.toolchain import CompileError, CompilerLimits, run_compiler, zig
from perfmodel.model.errors import InputError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path / "cache"))


class Project:
    """A source that includes a header from the second of two folders."""

    def __init__(self, root):
        self.root, self.builds = root, 0
        self.folders = [root / "first", root / "second one"]
        self.write("main.cpp", '#include "sub/value.h"\n#if __has_include("extra.h")\nextra\n#endif\n')
        self.write("second one/sub/value.h", "old")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def build(self, folder):
        self.builds += 1
        flags = ["-E", "-P", "-MD", "-MF", folder / "read", *(f"-I{path}" for path in self.folders)]
        run_compiler([*zig("clang"), *flags, self.root / "main.cpp", "-o", folder / "text"], "main.cpp")
        return cache.included_files(folder / "read", self.folders)

    def words(self):
        return (cache.cached(["main"], self.build) / "text").read_text().split()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("second one/sub/value.h", ["new"]),
        ("first/sub/value.h", ["new"]),
        ("sub/value.h", ["new"]),
        ("first/extra.h", ["old", "extra"]),
    ],
)
def test_an_edited_or_newly_found_header_builds_again(tmp_path, name, words):
    project = Project(tmp_path / "project")
    assert project.words() == project.words() == ["old"]
    assert project.builds == 1
    project.write(name, "new")
    assert project.words() == words


def test_an_edit_that_keeps_the_size_and_the_date_of_an_old_file_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SECONDS_TO_SETTLE", 0)
    project, header = Project(tmp_path), tmp_path / "second one/sub/value.h"
    assert project.words() == project.words() == ["old"]
    before = header.stat()
    header.write_text("new")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.words() == ["new"]


def test_a_file_edited_during_the_build_is_not_trusted(tmp_path):
    source = tmp_path / "source"
    source.write_text("old")

    def build(folder):
        (folder / "copy").write_text(source.read_text())
        time.sleep(0.02)
        source.write_text("new")
        return [source]

    assert [(cache.cached("key", build) / "copy").read_text() for _ in range(2)] == ["old", "new"]


def test_a_damaged_entry_is_built_again(tmp_path):
    project = Project(tmp_path / "project")
    (cache.cached(["main"], project.build) / "text").write_text("")
    assert project.words() == ["old"]


def test_concurrent_runs_share_one_build(tmp_path):
    project = Project(tmp_path / "project")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: project.words(), range(4))) == [["old"]] * 4
    assert project.builds == 1


def test_the_longest_unused_entries_go_past_the_size_limit(monkeypatch):
    def build(folder):
        (folder / "data").write_bytes(bytes(1000))

    monkeypatch.setattr(cache, "SIZE_LIMIT", 2500)
    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_TRIMS", 0)
    oldest, older = cache.cached(1, build), cache.cached(2, build)
    os.utime(oldest, (1, 1))
    os.utime(older, (2, 2))
    newest = cache.cached(3, build)
    assert [entry.exists() for entry in (oldest, older, newest)] == [False, True, True]


def test_a_compile_error_is_bad_input_with_the_message_of_clang(tmp_path):
    (source := tmp_path / "bad.cpp").write_text("int x = y;")
    with pytest.raises(CompileError, match=r"bad.cpp:1:9: error: use of undeclared identifier 'y'"):
        run_compiler([*zig("clang"), "-fsyntax-only", source], source)


@pytest.mark.parametrize(
    ("limits", "words"),
    [(CompilerLimits(seconds=0.1), "0.1 s of processor time"), (CompilerLimits(gibibytes=0.01), "0.01 GiB")],
)
def test_a_compiler_is_stopped_at_its_limits(tmp_path, limits, words):
    (source := tmp_path / "slow.cpp").write_text(
        "constexpr int f(int n = 1) { while (n) {} return n; }\nconstexpr int x = f();"
    )
    with pytest.raises(InputError, match=words):
        run_compiler([*zig("clang"), "-fsyntax-only", "-fconstexpr-steps=2000000000", source], source, limits)
