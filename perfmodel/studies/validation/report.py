"""Scores as text and as a parity plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean, median
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from perfmodel.model.device.system import SHORT_US
from perfmodel.studies.validation.scoring import LADDER_MARGIN, CaseScore, Scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_REMARK = 600
"""A compiler's message can fill pages. The JSON has all of it."""
_BAND = 0.1
_MARKERS = "os^Dv<>PX"
"""One fewer than the colours, so that no two families look alike."""
_LEGEND_ROWS = 32


def as_text(scores: Scores) -> str:
    listed = [outcome for outcome in scores.outcomes if not outcome.lacks_device]
    width = max(len(name) for outcome in scores.outcomes for name in (outcome.id, outcome.family, "SIMD family"))
    lines = [f"{'case':<{width}} {'predicted':>12} {'measured':>12} {'error':>8}  ({scores.unit})"]
    lines += [f"{outcome.id:<{width}} {_figures(outcome, scores.unit)}".rstrip() for outcome in listed]
    chips = scores.chips
    has_several = len(chips.keys() - {""}) > 1
    for chip, of_chip in chips.items() if has_several else [("", scores)]:
        lines += ["", chip, "=" * len(chip)] if chip else []
        for style, own in (styles := of_chip.styles).items():
            lines += ["", *_family_table(own, f"{style.upper()} " if len(styles) > 1 else "", width)]
        lines += ["", *_other_scores(of_chip), *_counts(of_chip)]
    return "\n".join(lines)


def _family_table(scores: Scores, style: str, width: int) -> Iterator[str]:
    yield f"{style + 'family':<{width}} {'cases':>12} {'mean error':>12} {'worst':>8} {'bias':>8}"
    for family, signed in scores.signed_errors.items():
        errors = list(map(abs, signed))
        yield f"{family:<{width}} {len(errors):>12} {fmean(errors):>12.1%} {max(errors):>8.1%} {fmean(signed):>+8.1%}"
    yield ""
    yield f"{style}score: {scores.score:.1%}, the mean over families; bias {scores.bias:+.1%}"
    if short := scores.short_errors:
        yield f"{style}cases under {SHORT_US} us: {fmean(short):.1%} mean error over {len(short)}"


def _other_scores(scores: Scores) -> Iterator[str]:
    if scores.pipe_score is not None:
        pipes = ", ".join(f"{name} {fmean(errors):.0%}" for name, errors in scores.pipe_errors.items())
        middle = median(error for errors in scores.pipe_errors.values() for error in errors)
        yield f"per-pipe busy times: {scores.pipe_score:.1%} mean error ({pipes}), median {middle:.1%}"
    pairs, with_doubtful = scores.ladder_pairs(), scores.ladder_pairs(with_doubtful=True)
    if with_doubtful:
        shares = [f"{sum(pair.is_in_order for pair in each)} of {len(each)}" for each in (pairs, with_doubtful)]
        doubtful = f" ({shares[1]} with grade C)" if len(with_doubtful) > len(pairs) else ""
        yield f"ladder pairs that differ by over {LADDER_MARGIN:.0%}, in the right order: {shares[0]}{doubtful}"
        yield from (
            f"    {pair.faster.id} measures faster than {pair.slower.id}" for pair in pairs if not pair.is_in_order
        )


def _counts(scores: Scores) -> Iterator[str]:
    counts = scores.counts
    if counts["scored"]:
        places = {"silicon": "on silicon", "simulator": "on a simulator", "unstated": "on either (not stated)"}
        measured = ", ".join(f"{counts[name]} {words}" for name, words in places.items() if counts[name])
        yield f"scored: {counts['scored']} cases, measured {measured}"
    if counts["cannot_run"]:
        yield f"not built, and so not scored: {counts['cannot_run']} of {counts['cannot_run'] + counts['ran']} cases"
    elsewhere = [outcome for outcome in scores.outcomes if outcome.lacks_device]
    for reason, count in Counter(outcome.reason for outcome in elsewhere).items():
        families = dict.fromkeys(outcome.family for outcome in elsewhere if outcome.reason == reason)
        yield f"not run, since {reason}: {count} cases of {', '.join(families)}"


def comparison_text(title: str, columns: Mapping[str, Scores]) -> str:
    """Several scorings of the same cases, side by side."""

    def row(label: str, values: Iterable[float | None], sign: str = "") -> str:
        return f"{label:<40}" + "".join(f" {value or 0:>{sign}10.1%}" for value in values)

    first, lines = next(iter(columns.values())), [f"{title:<40}" + "".join(f" {name:>10}" for name in columns)]
    for style, own in first.styles.items():
        name, parts = f"{style.upper()} " * (len(first.styles) > 1), [each.styles[style] for each in columns.values()]
        lines += [row(f"  {family}", (fmean(part.families[family]) for part in parts)) for family in own.families]
        lines += [row(f"{name}mean over families", (part.score for part in parts))]
        lines += [row(f"{name}bias", (part.bias for part in parts), "+")]
        if own.short_errors:
            lines += [row(f"{name}cases under {SHORT_US} us", (fmean(part.short_errors) for part in parts))]
    if first.pipe_errors:
        lines += [row("per-pipe busy times", (each.pipe_score for each in columns.values()))]
    if first.ladder_pairs():
        shares = (fmean(pair.is_in_order for pair in each.ladder_pairs()) for each in columns.values())
        lines += [row("ladder pairs in the right order", shares)]
    return "\n".join([*lines, *_counts(first)])


def _figures(outcome: CaseScore, unit: str) -> str:
    predicted, measured = ("-" if x is None else f"{x:,.3f}" if x < 100 else f"{x:,.0f}" for x in _values(outcome))
    error = "-" if outcome.error is None else f"{outcome.error:+.1%}"
    remarks = [f"in {outcome.unit}"] * (outcome.unit != unit)
    remarks += [f"{name} {pair.error:+.0%}" for name, pair in outcome.pipes.items()]
    remarks += ["grade C, not scored"] * (outcome.grade == "C")
    remarks += [shorten(remark, _LONGEST_REMARK) for remark in (outcome.reason, outcome.note) if remark]
    return f"{predicted:>12} {measured:>12} {error:>8}  {'; '.join(remarks)}"


def _values(outcome: CaseScore) -> tuple[float | None, float | None]:
    return outcome.predicted, outcome.measured


def parity_plot(scores: Scores) -> Figure:
    """Predicted against measured, and beside it each case's error, which the wide range would hide."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(13, 5.4), layout="constrained")
    parity, errors = figure.subplots(1, 2)
    shown = [o for o in scores.outcomes if o.error is not None and o.predicted and o.unit == scores.unit]
    groups: dict[str, list[CaseScore]] = {}
    for outcome in sorted(shown, key=lambda outcome: not outcome.is_scored):
        groups.setdefault(outcome.family if outcome.is_scored else "", []).append(outcome)
    for number, (family, members) in enumerate(groups.items()):
        label = f"{family} ({fmean(scores.families[family]):.1%})" if family else "grade C"
        style: dict[str, Any] = {"marker": "x", "color": "0.7", "zorder": 0.5}
        if family:
            style = {"marker": _MARKERS[number % len(_MARKERS)], "color": f"C{number % 10}"}
        measured = [outcome.measured for outcome in members]
        parity.scatter(measured, [o.predicted for o in members], s=18, label=label.replace("$", r"\$"), **style)
        errors.scatter(measured, [o.error for o in members], s=18, **style)
    parity.set(xscale="log", yscale="log", xlabel=f"measured ({scores.unit})", ylabel=f"predicted ({scores.unit})")
    errors.set(xscale="log", xlabel=f"measured ({scores.unit})", ylabel=f"error (band: {_BAND:.0%})")
    errors.yaxis.set_major_formatter(PercentFormatter(1))
    errors.axhspan(-_BAND, _BAND, color="0.93", zorder=0)
    errors.axhline(0, color="0.5", linewidth=0.8, zorder=0)
    if shown:
        ends = parity.get_xlim()
        parity.plot(ends, ends, color="0.5", linewidth=0.8, zorder=0)
        figure.legend(loc="outside right center", fontsize="x-small", ncols=-(-len(groups) // _LEGEND_ROWS))
    chips = {name: own.styles for name, own in scores.chips.items() if own.scored}
    means = [
        f"{f'{chip} ' * (len(chips) > 1)}{f'{style.upper()} ' * (len(styles) > 1)}{own.score:.1%}"
        for chip, styles in chips.items()
        for style, own in styles.items()
    ]
    if means:
        figure.suptitle(f"Mean error over families: {', '.join(means)}")
    return figure
