"""`perfmodel fit`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from perfmodel.cli import FINE
from perfmodel.cli.validate import add_case_arguments, chosen_cases
from perfmodel.model.device import Device, load_device
from perfmodel.model.device.loading import FORMAT
from perfmodel.model.errors import InputError
from perfmodel.report.views.folder import write_whole
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.fitting import Fit, Fitter, Values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    parser.add_argument("--figures", metavar="KEY,...", help="such as memory.hbm_rate; by default, those marked fitted")
    parser.add_argument("--out", type=Path, metavar="FILE.toml", help="write the refitted device to this new file")
    parser.add_argument("--cross-validate", action="store_true", help="also refit without each family, and score it")


def main(arguments: argparse.Namespace) -> int:
    out: Path | None = arguments.out
    if out and (out.exists() or out.suffix != ".toml" or not out.parent.is_dir()):
        raise InputError(f"--out must name a new .toml file in a folder that exists, not {out}")
    file, device = chosen_cases(arguments), load_device(arguments.device) if arguments.device else None
    keys = None if arguments.figures is None else [key.strip() for key in arguments.figures.split(",")]
    with tqdm(desc="runs of all cases", disable=None, leave=False) as progress:
        fitter = Fitter(file, device, keys, progress.update)
        left_out = fitter.cross_validate() if arguments.cross_validate else {}
        fit = fitter.fit()
    for name, reason in fitter.skipped.items():
        print(f"left out {name}: {reason}", file=sys.stderr)
    try:
        if out:
            _save(out, arguments, file, fitter, fit, left_out)
    finally:
        _show(fitter, fit, left_out, as_json=arguments.json)
    return FINE


def _save(out: Path, arguments: argparse.Namespace, file: CaseFile, fitter: Fitter, fit: Fit, left_out: Values) -> None:
    is_file = str(arguments.device).lower().endswith(".toml")
    parent = Path(os.path.relpath(arguments.device, out.parent)).as_posix() if is_file else fitter.device.name
    # A fit always flatters its own cases, so only cases left out of it can lower the stated error.
    untested = max(fit.scores.score or 0, getattr(fitter.device.accuracy, f"{file.kind}_error"))
    accuracy = {f"accuracy.{file.kind}_error": round(fmean(left_out.values() or [untested]), 4)}
    text = _device_file({**fit.values, **accuracy}, fitter.device, parent, Path(arguments.cases).name)
    write_whole([(out, text.encode())])


def _show(fitter: Fitter, fit: Fit, left_out: dict[str, float], *, as_json: bool) -> None:
    before = fitter.scores(fitter.start)
    if as_json:
        figures = {key: {"start": fitter.start[key], "fitted": value} for key, value in fit.values.items()}
        scores = {"score_before": before.score, "score": fit.scores.score, "pipe_score": fit.scores.pipe_score}
        print(json.dumps({"figures": figures, **scores, "left_out": left_out}))
        return
    print(f"{'figure':<40} {'start':>10} {'fitted':>10}")
    for key, value in fit.values.items():
        print(f"{key:<40} {fitter.start[key]:>10g} {value:>10g}")
    print(f"\n{'mean error':<40} {'start':>10} {'fitted':>10}" + f" {'left out':>10}" * bool(left_out))
    columns = [{name: fmean(errors) for name, errors in scores.families.items()} for scores in (before, fit.scores)]
    columns += [left_out] * bool(left_out)
    for family in columns[0]:
        print(f"{family:<40}", *(f"{column[family]:>10.1%}" for column in columns))
    print(f"{'mean over families':<40}", *(f"{fmean(column.values()):>10.1%}" for column in columns))


def _device_file(values: Values, device: Device, parent: str, source: str) -> str:
    lines = [f"format = {FORMAT}", f"extends = {_quoted(parent)}", ""]
    for key, value in values.items():
        path = ".".join(part if part.isidentifier() and part.isascii() else _quoted(part) for part in key.split("."))
        basis = "measured" if key.startswith("accuracy.") else "fitted"
        notes = f'unit = {_quoted(device.figures[key].unit)}, basis = "{basis}", source = {_quoted(source)}'
        lines.append(f"{path} = {{ value = {value!r}, {notes} }}")
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
