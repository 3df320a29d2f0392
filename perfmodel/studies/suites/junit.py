"""The results of a test as JUnit XML, with a suite for each operator."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from perfmodel.model.errors import InputError
from perfmodel.studies.suites.results import CaseResult

_TAGS = dict.fromkeys(("wrong", "fault", "refused"), "failure") | dict.fromkeys(("unsupported", "error"), "error")
_TAGS["skipped"] = "skipped"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check_destination(path: str | os.PathLike[str]) -> Path:
    """Makes its folder, so that a path that cannot be written is refused before the cases run."""
    file = Path(path).expanduser()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise InputError(f"cannot write {file}: {'it is a folder' if file.is_dir() else 'permission denied'}")
    return file


def save_junit(results: Sequence[CaseResult], problems: Mapping[str, str], path: str | os.PathLike[str]) -> None:
    """`problems` concern the whole test. Each is written as one more case, under its name."""
    cases = list(results)
    for name, reason in problems.items():
        cases.append(CaseResult(operator="perfmodel", name=name, reason=reason, folder="perfmodel", table="", line=0))
    root = Element("testsuites", _totals("perfmodel test", cases))
    for folder, group in groupby(cases, key=lambda case: case.folder):
        suite = SubElement(root, "testsuite", _totals(folder, own := list(group)))
        suite.extend(map(_case_element, own))
    indent(root)
    text = _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], tostring(root, "unicode"))
    check_destination(path).write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n', "utf-8")


def _tag(case: CaseResult) -> str | None:
    return _TAGS.get(case.status, "failure" if case.too_slow else None)


def _totals(name: str, cases: Sequence[CaseResult]) -> dict[str, str]:
    tags = list(map(_tag, cases))
    counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
    totals = {"name": name, "tests": len(cases), **counts, "time": f"{sum(case.seconds for case in cases):.3f}"}
    return {key: str(value) for key, value in totals.items()}


def _case_element(case: CaseResult) -> Element:
    place = {"file": case.table, "line": str(case.line)}
    element = Element("testcase", classname=case.operator, name=case.name, time=f"{case.seconds:.3f}", attrib=place)
    if case.task_us is not None:
        SubElement(SubElement(element, "properties"), "property", name="task_us", value=f"{case.task_us:.3f}")
    if tag := _tag(case):
        is_slow = case.status == "passed"
        reason = f"it is {case.slowdown:.1f}% slower than {case.old_task_us:.3f} us" if is_slow else case.reason or ""
        kind = "too_slow" if is_slow else case.status
        SubElement(element, tag, type=kind, message=reason.partition("\n")[0]).text = reason
    return element
