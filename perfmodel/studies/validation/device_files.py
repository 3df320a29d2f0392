"""Writes what a fit found into device files."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import tomlkit

from perfmodel.model.device import Device
from perfmodel.model.device.chip import Figure
from perfmodel.model.device.loading import FORMAT
from perfmodel.model.errors import InputError
from perfmodel.studies.validation.figures import Values
from perfmodel.studies.validation.scoring import Scores


def accuracy_of(kinds: Sequence[str], scores: Sequence[Scores]) -> dict[str, float]:
    """The figures of `[accuracy]` that the scores of case files of these kinds bear on."""
    pooled = {kind: Scores("", []) for kind in kinds}
    for kind, own in zip(kinds, scores, strict=True):
        pooled[kind].outcomes += own.outcomes
    errors = {f"{kind}_error": own.score for kind, own in pooled.items() if kind != "operator"}
    styles = pooled["operator"].styles if "operator" in pooled else {}
    errors |= {f"{style}_error": styles[style].score for style in ("simd", "simt") if style in styles}
    if "simd" in styles and styles["simd"].short_errors:
        errors["short_error"] = fmean(styles["simd"].short_errors)
    if "simd" in styles:
        errors["difference_error"] = styles["simd"].difference_score
    return {f"accuracy.{name}": round(error, 4) for name, error in errors.items() if error is not None}


def new_device_text(values: Values, device: Device, parent: str, source: str) -> str:
    """A file that extends `parent`, which is `device`, with these values."""
    lines = [f"format = {FORMAT}", f"extends = {_quoted(parent)}", ""]
    for key, value in values.items():
        path = ".".join(part if part.isidentifier() and part.isascii() else _quoted(part) for part in key.split("."))
        figure, basis = device.figures[key], "measured" if key.startswith("accuracy.") else "fitted"
        notes = f'unit = {_quoted(figure.unit)}, basis = "{basis}", source = {_quoted(source)}'
        if basis == "fitted":
            notes += f", prior = {figure.value if figure.prior is None else figure.prior!r}"
        lines.append(f"{path} = {{ value = {value!r}, {notes} }}")
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def updated_text(path: Path, values: Values, figures: Mapping[str, Figure]) -> str:
    """The file with these values in place of those in `figures`. Its notes, comments and layout are kept.

    A figure that it states otherwise is not the one that was fitted, since another file overrides it.
    """
    try:
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except (UnicodeDecodeError, tomlkit.exceptions.TOMLKitError) as error:
        raise InputError(f"device file {path}: {error}") from None
    for key, value in values.items():
        *parents, name = key.split(".")
        table: Any = document
        for parent in parents:
            table = table.get(parent) if isinstance(table, dict) else None
        if isinstance(table, dict) and name in table:
            owner, field = (table[name], "value") if isinstance(table[name], dict) else (table, name)
            if owner.get(field) == figures[key].value != value:
                owner[field] = int(value) if value == int(value) else value
                if owner is not table and parents != ["accuracy"]:
                    owner["basis"] = "fitted"
    return tomlkit.dumps(document)
