"""`perfmodel validate`."""

from __future__ import annotations

import argparse
import json
from io import BytesIO
from pathlib import Path

from perfmodel.cli import FINE
from perfmodel.model.device import load_device
from perfmodel.report.views.folder import Folder
from perfmodel.studies.validation.case_files import read_cases
from perfmodel.studies.validation.report import as_text, parity_plot
from perfmodel.studies.validation.scoring import validate


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES.json", help="vector functions or kernels, with their measurements")
    parser.add_argument("--device", help="a name or FILE.toml, in place of the device that each case names")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write parity.png and validation.json here")


def main(arguments: argparse.Namespace) -> int:
    file, device = read_cases(arguments.cases), load_device(arguments.device) if arguments.device else None
    folder = Folder(arguments.out, ["parity.png", "validation.json"]) if arguments.out else None
    scores = validate(file, device)
    try:
        if folder:
            picture = BytesIO()
            parity_plot(scores).savefig(picture, format="png", dpi=90)
            folder.write({"parity.png": picture.getvalue(), "validation.json": json.dumps(scores.to_dict())})
    finally:
        print(json.dumps(scores.to_dict()) if arguments.json else as_text(scores))
    return FINE
