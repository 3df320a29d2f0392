"""`perfmodel fit`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from perfmodel.cli import FINE
from perfmodel.cli.validate import add_case_arguments, chosen_cases
from perfmodel.model.device import DEFAULT_DEVICE, device_names, load_device
from perfmodel.model.errors import InputError
from perfmodel.report.views.folder import write_whole
from perfmodel.studies.validation.device_files import accuracy_of, new_device_text, updated_text
from perfmodel.studies.validation.figures import Values
from perfmodel.studies.validation.fitting import Family, Fit, Fitter
from perfmodel.studies.validation.report import comparison_text
from perfmodel.studies.validation.scoring import Scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", nargs="+", metavar="CASES.json", help="files of cases, which are fitted together")
    add_case_arguments(parser)
    parser.add_argument("--figures", metavar="KEY,...", help="such as memory.hbm_rate; by default, those marked fitted")
    parser.add_argument("--out", type=Path, metavar="FILE.toml", help="write the refitted device to this new file")
    meaning = "change the values in these device files, wherever they state a refitted figure"
    parser.add_argument("--update", type=Path, nargs="+", default=[], metavar="FILE.toml", help=meaning)
    parser.add_argument("--cross-validate", action="store_true", help="also refit without each family, and score it")


def main(arguments: argparse.Namespace) -> int:
    out: Path | None = arguments.out
    if out and (out.exists() or out.suffix != ".toml" or not out.parent.is_dir()):
        raise InputError(f"--out must name a new .toml file in a folder that exists, not {out}")
    for path in arguments.update:
        updated_text(path, {}, {})  # A file that cannot be read is better found before the fit than after it.
    files, device = (
        chosen_cases(arguments.cases, arguments),
        load_device(arguments.device) if arguments.device else None,
    )
    keys = None if arguments.figures is None else [key.strip() for key in arguments.figures.split(",")]
    with tqdm(desc="cases timed", disable=None, leave=False) as progress:
        fitter = Fitter(files, device, keys, progress.update)
        if arguments.cross_validate:
            fitter.check_has_families()
        fit = fitter.fit()
        left_out, left_out_values = fitter.cross_validate() if arguments.cross_validate else ([], {})
    for reason, count in Counter(fitter.skipped.values()).items():
        first = next(name for name, own in fitter.skipped.items() if own == reason)
        print(f"left out {first}{f' and {count - 1} more' * (count > 1)}: {reason}", file=sys.stderr)
    try:
        _save(arguments, [file.kind for file in files], fitter, fit, left_out)
    finally:
        show = _as_json if arguments.json else _as_text
        print(show(arguments.cases, fitter, fit, left_out, left_out_values))
    return FINE


def _save(arguments: argparse.Namespace, kinds: list[str], fitter: Fitter, fit: Fit, left_out: list[Scores]) -> None:
    device, accuracy = fitter.figures.device, accuracy_of(kinds, left_out or fit.scores)
    if not left_out:
        # A fit always flatters its own cases, so only cases left out of it can lower the stated error.
        accuracy = {key: max(error, device.figures[key].value) for key, error in accuracy.items()}
    values = {**fit.values, **accuracy}
    texts = {path: updated_text(path, values, device.figures) for path in arguments.update}
    if out := arguments.out:
        names = [each.name for each in fitter.devices if each.name in device_names()]
        parent = min(names, key=lambda name: (name != DEFAULT_DEVICE, len(name)), default=DEFAULT_DEVICE)
        if str(arguments.device).lower().endswith(".toml"):
            parent = Path(os.path.relpath(arguments.device, out.parent)).as_posix()
        texts[out] = new_device_text(values, device, parent, ", ".join(Path(each).name for each in arguments.cases))
    write_whole([(path, text.encode()) for path, text in texts.items()])


def _as_json(
    paths: Sequence[str], fitter: Fitter, fit: Fit, left_out: list[Scores], moved: Mapping[Family, Values]
) -> str:
    """The scores at the top are those of the first file."""
    figures = {key: {"start": fitter.figures.start[key], "fitted": value} for key, value in fit.values.items()}
    files = [
        {"file": path, "before": fitter.before[index].to_dict(), "fitted": fit.scores[index].to_dict()}
        | {"left_out": left_out[index].to_dict() if left_out else None}
        | {"left_out_figures": {name: values for (own, name), values in moved.items() if own == index}}
        for index, path in enumerate(paths)
    ]
    scores = {
        "score_before": fitter.before[0].score,
        "score": fit.scores[0].score,
        "pipe_score": fit.scores[0].pipe_score,
    }
    families = {name: fmean(errors) for each in left_out[:1] for name, errors in each.families.items()}
    return json.dumps({"figures": figures, **scores, "left_out": families, "files": files})


def _as_text(
    paths: Sequence[str], fitter: Fitter, fit: Fit, left_out: list[Scores], moved: Mapping[Family, Values]
) -> str:
    lines = [f"{'figure':<40} {'start':>10} {'fitted':>10}" + "   furthest with one family left out" * bool(moved)]
    for key, value in fit.values.items():
        lines.append(f"{key:<40} {fitter.figures.start[key]:>10g} {value:>10g}")
        if moved and moved[family := max(moved, key=lambda each: abs(moved[each][key] - value))][key] != value:
            lines[-1] += f" {moved[family][key]:>10g} without {family[1]}"
    for index, path in enumerate(paths):
        columns = {"start": fitter.before, "fitted": fit.scores, "left out": left_out}
        lines += ["", comparison_text(Path(path).name, {name: each[index] for name, each in columns.items() if each})]
    return "\n".join(lines)
