"""`perfmodel compare`."""

from __future__ import annotations

import argparse
import json

from perfmodel.cli import FAULT, FINE
from perfmodel.studies.comparison import comparison_of
from perfmodel.studies.comparison.figures import allowed_slowdown, slowdown_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN_DIR", help="a folder written by run --out")
    parser.add_argument("other", metavar="OTHER", help="another such folder, a folder from msprof, or op_summary.csv")
    parser.add_argument("--op", metavar="NAME", help="the operator, if the profile has several")
    meaning = "fail if the second run is faulty, or over this many per cent slower than the first"
    parser.add_argument("--max-slowdown", metavar="PERCENT", help=meaning)
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def main(arguments: argparse.Namespace) -> int:
    limit = None if arguments.max_slowdown is None else allowed_slowdown(arguments.max_slowdown)
    comparison = comparison_of(arguments.run, arguments.other, arguments.op)
    sides = comparison._asdict()
    has_failed = limit is not None and (comparison.other.is_faulty or comparison.slowdown > limit)
    if arguments.json:
        ratios = {name: ratio for name, (*_, ratio) in comparison.rows.items()}
        gate = {} if limit is None else {"slowdown": comparison.slowdown, "passed": not has_failed}
        print(json.dumps({label: side._asdict() for label, side in sides.items()} | {"ratios": ratios} | gate))
        return FAULT if has_failed else FINE
    for label, side in sides.items():
        print(f"{label:<6} {side.name} ({side.origin})")
    print(f"\n{'':<28}{'run':>14}{'other':>14}{'run / other':>14}")
    for name, values in comparison.rows.items():
        if None not in values[:2]:
            print(f"{name:<28}" + "".join(f"{_text(value):>14}" for value in values[:2]) + f"{_text(values[2]):>14}")
    if limit is not None:
        change = f"its time changed by {slowdown_text(comparison.slowdown)}, and {limit:g}% is allowed"
        print(
            f"\n{'FAILED' if has_failed else 'ok'}: {'the second run is faulty; ' * comparison.other.is_faulty}{change}"
        )
    return FAULT if has_failed else FINE


def _text(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}".removesuffix(".000")
