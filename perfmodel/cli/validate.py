"""`perfmodel validate`."""

from __future__ import annotations

import argparse
import json
from io import BytesIO
from pathlib import Path

from tqdm import tqdm

from perfmodel.cli import FINE
from perfmodel.cpp.source.request import checkouts_of
from perfmodel.model.device import load_device
from perfmodel.model.errors import InputError
from perfmodel.report.views.folder import Folder
from perfmodel.studies.validation.case_files import CaseFile, read_cases
from perfmodel.studies.validation.report import as_text, parity_plot
from perfmodel.studies.validation.scoring import validate


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES.json", help="operators, kernels or vector functions, with their times")
    meaning = "the checkouts that hold the cases' code, or a folder of them; also PERFMODEL_SOURCES"
    parser.add_argument("--sources", nargs="+", action="extend", default=[], metavar="DIR", help=meaning)
    for option, what in (("--family", "families"), ("--case", "cases")):
        meaning = f"only these {what}; a name may hold * and ?"
        parser.add_argument(option, nargs="+", action="extend", metavar="NAME", help=meaning)
    parser.add_argument("--device", help="a name or FILE.toml, in place of the device that each case names")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def chosen_cases(arguments: argparse.Namespace) -> CaseFile:
    file = read_cases(arguments.cases, arguments.sources)
    if file.kind == "operator" and not checkouts_of(arguments.sources):
        raise InputError(f"the cases of {arguments.cases} run from their source; give its checkouts with --sources")
    for label, patterns in (("family", arguments.family), ("id", arguments.case)):
        file = file.only(label, patterns) if patterns else file
    return file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write parity.png and validation.json here")


def main(arguments: argparse.Namespace) -> int:
    file, device = chosen_cases(arguments), load_device(arguments.device) if arguments.device else None
    folder = Folder(arguments.out, ["parity.png", "validation.json"]) if arguments.out else None
    with tqdm(desc="cases", total=len(file.cases), disable=None, leave=False, delay=1) as progress:
        scores = validate(file, device, progress.update)
    try:
        if folder:
            picture = BytesIO()
            parity_plot(scores).savefig(picture, format="png", dpi=90)
            folder.write({"parity.png": picture.getvalue(), "validation.json": json.dumps(scores.to_dict())})
    finally:
        print(json.dumps(scores.to_dict()) if arguments.json else as_text(scores))
    return FINE
