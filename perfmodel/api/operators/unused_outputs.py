"""Outputs that mean nothing in one call, which the kernel is then free to leave unwritten."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from perfmodel.api.results import Run
from perfmodel.cpp.operators.folder import snake_case
from perfmodel.model.errors import Finding


def written_arrays(run: Run) -> set[str]:
    return {run.arrays[index].name for index in run.accesses.stored_to}


def switched_off_outputs(outputs: Sequence[str], attributes: Mapping[str, object]) -> dict[str, str]:
    """Further outputs that share a word with a false attribute, as `sums` does with `return_sums`, each with that."""

    def words(name: str) -> set[str]:
        return set(snake_case(name).split("_"))

    switches = [name for name, value in attributes.items() if value is False]
    return {output: switch for output in outputs[1:] for switch in switches if words(output) & words(switch)}


def masked_outputs(outputs: Sequence[str], attributes: Mapping[str, object]) -> dict[str, str]:
    """Those with a false entry in an `output_mask`, each with that. A mask of another length says nothing certain."""
    return {
        output: f"{name}[{position}]"
        for name, mask in attributes.items()
        if snake_case(name) == "output_mask" and isinstance(mask, list | tuple) and len(mask) == len(outputs)
        for position, output in enumerate(outputs)
        if mask[position] is False
    }


def excuse_unwritten(run: Run, outputs: Collection[str], what: str, *, even_in_part: bool = False) -> None:
    """Turns the fault into a warning for those of `outputs` that the kernel leaves alone. `what` describes one."""
    unused = set(outputs) if even_in_part or not outputs else set(outputs) - written_arrays(run)

    def excused(finding: Finding) -> Finding:
        name = next((name for name in unused if f"output '{name}' are never written" in finding.message), None)
        message = f"the kernel never writes {'all of ' * even_in_part}{what} '{name}'"
        return Finding(finding.kind, message, severity="warning") if name else finding

    run.reported = list(map(excused, run.reported))


def explain_untouched(run: Run, outputs: Sequence[str]) -> None:
    """No tile is to blame for a further output without any store. Only its author knows whether it is needed."""
    untouched = set(outputs[1:]) - written_arrays(run) if run.faults else set()

    def explained(finding: Finding) -> Finding:
        name = next((name for name in untouched if f"output '{name}' are never written" in finding.message), None)
        cure = "if it means nothing in this call, declare it OPTIONAL or have the golden return None for it"
        message = f"the kernel never writes the required output '{name}'; {cure}"
        return replace(finding, message=message) if name else finding

    run.reported = list(map(explained, run.reported))
