"""`perfmodel validate`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path

from perfmodel.cli import FINE
from perfmodel.cpp.source.request import checkouts_of
from perfmodel.model.device import load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.report.views.folder import Folder
from perfmodel.studies.validation.case_files import CaseFile, read_cases
from perfmodel.studies.validation.report import as_text, parity_plot
from perfmodel.studies.validation.scoring import validate

_MOST_NAMES_OFFERED = 30


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "the checkouts that hold the cases' code, or a folder of them; also PERFMODEL_SOURCES"
    parser.add_argument("--sources", nargs="+", action="extend", default=[], metavar="DIR", help=meaning)
    for option, what in (("--family", "families"), ("--case", "cases")):
        meaning = f"only these {what}; a name may hold * and ?"
        parser.add_argument(option, nargs="+", action="extend", metavar="NAME", help=meaning)
    parser.add_argument("--device", help="a name or FILE.toml, in place of the device that each case names")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def chosen_cases(paths: Sequence[str], arguments: argparse.Namespace) -> list[CaseFile]:
    files = [read_cases(path, arguments.sources) for path in paths]
    for path, file in zip(paths, files, strict=True):
        if file.kind == "operator" and not checkouts_of(arguments.sources):
            raise InputError(f"the cases of {path} run from their source; give its checkouts with --sources")
    for what, label, patterns in (("family", "family", arguments.family), ("case", "id", arguments.case)):
        known = list(dict.fromkeys(own for file in files for own in file.labels(label)))
        for pattern in (each for each in patterns or () if not any(fnmatchcase(own, each) for own in known)):
            raise unknown_name(what, pattern, get_close_matches(pattern, known, _MOST_NAMES_OFFERED, 0))
        files = [file.only(label, patterns) for file in files] if patterns else files
    return files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES.json", help="operators, kernels or vector functions, with their times")
    add_case_arguments(parser)
    meaning = "processes for cases that run from source; by default, one for each processor"
    parser.add_argument("--workers", type=int, metavar="N", help=meaning)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write parity.png and validation.json here")


def main(arguments: argparse.Namespace) -> int:
    (file,) = chosen_cases([arguments.cases], arguments)
    device = load_device(arguments.device) if arguments.device else None
    folder = Folder(arguments.out, ["parity.png", "validation.json"]) if arguments.out else None
    scores = validate(file, device, arguments.workers)
    try:
        if folder:
            picture = BytesIO()
            parity_plot(scores).savefig(picture, format="png", dpi=90)
            folder.write({"parity.png": picture.getvalue(), "validation.json": json.dumps(scores.to_dict())})
    finally:
        print(json.dumps(scores.to_dict()) if arguments.json else as_text(scores))
    return FINE
