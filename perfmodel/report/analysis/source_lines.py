"""The text of the kernel's source, by the locations that commands and findings carry."""

from __future__ import annotations

import os
from pathlib import Path

MOST_FILE_BYTES = 8 << 20
_MOST_STATEMENT_LINES = 8


def split_site(site: str) -> tuple[str, int]:
    """The file and the line's number, which is 0 if the location has none."""
    file, _, number = site.rpartition(":")
    return (file, int(number)) if number.isdecimal() else (str(site), 0)


def short_source(site: str) -> str:
    """`file:line` without the file's folders."""
    return os.path.basename(site)


def lines_in(file: str) -> list[str]:
    """Empty if the file cannot be read, as for a notebook's cell or a file that has since been removed."""
    path = Path(file)
    try:
        if path.is_file() and path.stat().st_size <= MOST_FILE_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        pass
    return []


def statement_at(site: str) -> str:
    """What the source says there, as one line. A call whose arguments run on is followed to its closing bracket."""
    file, number = split_site(site)
    comment, text = "#" if file.endswith(".py") else "//", ""
    for line in lines_in(file)[number - 1 : number - 1 + _MOST_STATEMENT_LINES] if number else ():
        text += " " + line.partition(comment)[0].rstrip().removesuffix("\\")
        if text.count("(") <= text.count(")"):
            break
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).replace("( ", "(").replace(" )", ")")
