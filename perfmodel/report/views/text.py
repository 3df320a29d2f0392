"""A run as a few lines of text."""

from __future__ import annotations

import textwrap

from perfmodel.model.device import Device
from perfmodel.model.errors import Finding
from perfmodel.report.analysis.activity import LEVELS, peak_rate
from perfmodel.report.analysis.bound import MEANINGS
from perfmodel.report.analysis.costliest import CostlyLine
from perfmodel.report.analysis.phrases import size_text
from perfmodel.report.analysis.source_lines import short_source
from perfmodel.report.analysis.thread_functions import LIMITS, thread_functions_of
from perfmodel.report.run_report import RunReport

_WIDTH, _MARGIN, _LEAST_CALL_WIDTH = 110, 11, 30
_L2_MEANINGS = {
    "streaming": "L2 is full of other kernels' data",
    "empty": "L2 holds nothing",
    "inputs": "L2 holds these tensors",
}


def summary(run: RunReport) -> str:
    lines = [title(run), *(_labelled(label, text) for label, text in facts(run).items())]
    return "\n".join([*lines, *map(finding_text, run.findings)])


def title(run: RunReport) -> str:
    shown = {name: str(v).lower() if isinstance(v, bool) else v for name, v in run.parameters.items() if v is not None}
    return " ".join([run.name, *(f"{name}={value}" for name, value in shown.items())])


def facts(run: RunReport) -> dict[str, str]:
    usage, device, cycles = run.usage, run.device, run.timeline.cycles
    ub = max(program.ub_bytes for program in run.programs)
    bandwidths = (
        f"{level.upper()} {terabytes_a_second(device, size / cycles):.2f} of "
        f"{terabytes_a_second(device, peak_rate(device, level)):.2f} TB/s ({usage.floors[level] / cycles:.0%} busy)"
        for level, size in zip(LEVELS, (usage.hbm_bytes, usage.l2_bytes), strict=True)
    )
    return {
        "result": _result(run),
        **({"outputs": "\n".join(f"'{name}' {each}" for name, each in run.verdicts.items())} if run.verdicts else {}),
        "time": f"{run.task_us:,.2f} us on {run.cores} of {device.chip.cores} cores of {device.name}, "
        f"with {device.microseconds(usage.launch_cycles):.2f} us of launch; expected error {run.expected_error:.0%}",
        "start": _start(run),
        "bound": f"{run.bound} ({MEANINGS[run.bound]})",
        **_threads(run),
        **({"costliest": _costliest(run.costliest_lines)} if run.costliest_lines else {}),
        "pipes busy": ", ".join(
            f"{pipe.name} {share:.0%}" for pipe, share in zip(run.device.pipes, usage.occupancy, strict=True)
        ),
        "bandwidth": ", ".join(bandwidths),
        "copied": f"{size_text(usage.loaded_bytes)} in, {size_text(usage.stored_bytes)} out",
        "UB": f"{ub / 1024:.1f} of {device.chip.ub_bytes / 1024:g} KiB",
        **({"lockstep": f"left, because {run.left_lockstep}"} if run.left_lockstep else {}),
    }


def _start(run: RunReport) -> str:
    conditions = run.conditions
    l2 = f"l2_start={conditions.l2_start} ({_L2_MEANINGS[conditions.l2_start]})"
    assumed = [l2 if conditions.l2_contents is None else "L2 as the earlier launches left it"]
    assumed += [f"code_start={conditions.code_start}", *["first launch"] * conditions.first_launch]
    if (other := run.other_start) is None:
        return ", ".join(assumed)
    change = f"{other.task_us:,.2f} us ({other.task_us / run.task_us - 1:+.0%})"
    return f"{', '.join(assumed)}\nThe state of L2 matters: with l2_start={other.l2_start} it takes {change}"


def _threads(run: RunReport) -> dict[str, str]:
    """What bounds the costliest SIMT function, if there is any."""
    for function in thread_functions_of(run.timeline):
        bound = f"{function.name} is bound by {function.limit} ({LIMITS[function.limit]})"
        return {"threads": "\n".join(filter(None, (bound, function.summary)))}
    return {}


def _costliest(lines: list[CostlyLine]) -> str:
    """A row for each, cut to the summary's width."""
    times, places = [f"{line.critical_us:,.2f}" for line in lines], [short_source(line.source) for line in lines]
    rows = []
    for line, time, place in zip(lines, times, places, strict=True):
        start = f"{time:>{len(times[0])}} us {line.share:4.0%}  {place:<{max(map(len, places))}}  "
        is_named = line.op.lower().replace("_", "") in line.text.lower().replace("_", "")
        call = line.text if is_named else ": ".join(filter(None, (line.op, line.text)))
        room = max(_WIDTH - _MARGIN - len(start), _LEAST_CALL_WIDTH)
        rows.append(start + (call if len(call) <= room else f"{call[: room - 3]}..."))
        if line.called_from:
            rows.append(f"{'':{len(start)}}mostly from {short_source(line.called_from)}")
    return "\n".join(rows)


def _result(run: RunReport) -> str:
    faults = len(run.faults)
    if run.verified is False:
        return "WRONG: the outputs differ from what is expected"
    if faults:
        return f"FAULTY: {faults} {'fault' if faults == 1 else 'faults'}, listed below"
    if run.verdicts and run.unchecked:
        return f"no fault found; not verified, since nothing was compared with {', '.join(map(repr, run.unchecked))}"
    return "verified, and no fault found" if run.verified else "no fault found; values not checked"


def finding_text(finding: Finding) -> str:
    first, *rest = str(finding).split("\n")
    return "\n".join(
        [_labelled(finding.severity, first), *(" " * _MARGIN + line.removeprefix("    ") for line in rest)]
    )


def _labelled(label: str, text: str) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH - _MARGIN, break_long_words=False, break_on_hyphens=False)
    lines = [line for paragraph in text.split("\n") for line in wrapper.wrap(paragraph)]
    return label.ljust(_MARGIN) + ("\n" + " " * _MARGIN).join(lines)


def terabytes_a_second(device: Device, bytes_a_cycle: float) -> float:
    return bytes_a_cycle * device.chip.clock_mhz / 1e6
