"""Scores as text and as a parity plot."""

from __future__ import annotations

from statistics import fmean
from typing import TYPE_CHECKING

from perfmodel.studies.validation.scoring import CaseScore, Scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAND = 0.1
_MARKERS = "os^Dv<>PXp"


def as_text(scores: Scores) -> str:
    width = max(len(name) for outcome in scores.outcomes for name in (outcome.id, outcome.family, "family"))
    lines = [f"{'case':<{width}} {'predicted':>12} {'measured':>12} {'error':>8}  ({scores.unit})"]
    lines += [f"{outcome.id:<{width}} {_figures(outcome)}".rstrip() for outcome in scores.outcomes]
    if scores.score is not None:
        lines += ["", f"{'family':<{width}} {'cases':>12} {'mean error':>12} {'worst':>8}"]
        for family, errors in scores.families.items():
            lines.append(f"{family:<{width}} {len(errors):>12} {fmean(errors):>12.1%} {max(errors):>8.1%}")
        lines += ["", f"score: {scores.score:.1%}, the mean over families"]
    if scores.pipe_score is not None:
        lines.append(f"per-pipe busy times: {scores.pipe_score:.1%} mean error")
    if unbuilt := sum(outcome.predicted is None for outcome in scores.outcomes):
        lines.append(f"not built, and so not scored: {unbuilt} of {len(scores.outcomes)} cases")
    return "\n".join(lines)


def _figures(outcome: CaseScore) -> str:
    predicted, measured = ("-" if x is None else f"{x:,.3f}" if x < 100 else f"{x:,.0f}" for x in _values(outcome))
    error = "-" if outcome.error is None else f"{outcome.error:+.1%}"
    remarks = [f"{name} {pair.error:+.0%}" for name, pair in outcome.pipes.items()]
    remarks += ["grade C, not scored"] * (outcome.grade == "C") + [r for r in (outcome.reason, outcome.note) if r]
    return f"{predicted:>12} {measured:>12} {error:>8}  {'; '.join(remarks)}"


def _values(outcome: CaseScore) -> tuple[float | None, float | None]:
    return outcome.predicted, outcome.measured


def parity_plot(scores: Scores) -> Figure:
    """Predicted against measured, and beside it each case's error, which the wide range would hide."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(11, 4.8), layout="constrained")
    parity, errors = figure.subplots(1, 2)
    shown = [outcome for outcome in scores.outcomes if outcome.error is not None and outcome.predicted]
    groups: dict[str, list[CaseScore]] = {family: [] for family in scores.families}
    for outcome in shown:
        groups.setdefault(outcome.family if outcome.is_scored else "", []).append(outcome)
    for number, (family, members) in enumerate(groups.items()):
        label = f"{family} ({fmean(scores.families[family]):.1%})" if family in scores.families else "grade C"
        style = {"marker": _MARKERS[number % len(_MARKERS)]} if family else {"marker": "x", "color": "0.6"}
        measured = [outcome.measured for outcome in members]
        parity.scatter(measured, [o.predicted for o in members], s=22, label=label.replace("$", r"\$"), **style)
        errors.scatter(measured, [o.error for o in members], s=22, **style)
    parity.set(xscale="log", yscale="log", xlabel=f"measured ({scores.unit})", ylabel=f"predicted ({scores.unit})")
    errors.set(xscale="log", xlabel=f"measured ({scores.unit})", ylabel=f"error (band: {_BAND:.0%})")
    errors.yaxis.set_major_formatter(PercentFormatter(1))
    errors.axhspan(-_BAND, _BAND, color="0.93", zorder=0)
    errors.axhline(0, color="0.5", linewidth=0.8, zorder=0)
    if shown:
        ends = parity.get_xlim()
        parity.plot(ends, ends, color="0.5", linewidth=0.8, zorder=0)
        parity.legend(fontsize="small")
    if scores.score is not None:
        figure.suptitle(f"Mean error over families: {scores.score:.1%}")
    return figure
