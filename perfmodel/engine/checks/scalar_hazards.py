"""Races between the scalar and the vector accesses of one vector function, which only a barrier puts in order."""

from __future__ import annotations

from collections.abc import Iterator

from perfmodel.engine.vector.table.special import SCALAR_ACCESSES, SCALAR_ORDERS
from perfmodel.model.errors import Finding, on_cores
from perfmodel.model.program import Program, describe_address
from perfmodel.model.vector.outline import Access
from perfmodel.model.vector.trace import Binding

_WORDS = {"VEC": "vector", "SCALAR": "scalar", "LOAD": "load", "STORE": "store"}


def scalar_hazards(program: Program) -> Iterator[Finding]:
    for call, count in program.call_counts.items():
        for (first, second), earlier, later, address in _unordered(call.binding):
            steps = call.binding.trace.steps
            overtaken, overtaking = (" ".join(_WORDS[word] for word in kind.split("_")) for kind in (first, second))
            message = (
                f"in {call.name}, a {overtaking} of {describe_address(program.buffers, address)} can overtake an "
                f"earlier {overtaken} of the same bytes; add reg.local_mem_bar(MemType.{first}, MemType.{second}) "
                "between them"
            )
            sites = (steps[earlier.position].site, steps[later.position].site, call.site)
            locations = tuple(dict.fromkeys(filter(None, sites)))
            yield on_cores(Finding("race", message, locations, count=count), program.cores)


def _unordered(binding: Binding) -> Iterator[tuple[tuple[str, str], Access, Access, int]]:
    """The first two accesses that lack each order, with a byte that they share. Gathers and scatters are left out."""
    trace = binding.trace
    if "scalar accesses" not in trace.memo:
        has_any = any(step.instruction.name in SCALAR_ACCESSES for step in trace.outline.steps)
        names = ((each, trace.steps[each.position].instruction.name) for each in (trace.accesses if has_any else ()))
        trace.memo["scalar accesses"] = [each for each, name in names if name in SCALAR_ACCESSES]
    if not (scalars := trace.memo["scalar accesses"]):
        return
    watched = {byte for access in scalars for span in binding.spans(access) for byte in range(*span)}
    indexed = {access.position for access in trace.indexed}
    accesses = {access.position: access for access in trace.accesses if access.position not in indexed}
    unfenced: dict[tuple[str, str], dict[int, Access]] = {order: {} for order in SCALAR_ORDERS}
    for position, (instruction, _, _) in enumerate(trace.steps):
        if instruction.name == "scalar_barrier":
            for bit, order in enumerate(SCALAR_ORDERS):
                if instruction.options[-1] >> bit & 1:
                    unfenced.get(order, {}).clear()
        if (access := accesses.get(position)) is None:
            continue
        kind = f"{'SCALAR' if instruction.name in SCALAR_ACCESSES else 'VEC'}_{'STORE' if access.writes else 'LOAD'}"
        touched = [byte for span in binding.spans(access) for byte in watched.intersection(range(*span))]
        for order, earlier in list(unfenced.items()):
            if order[0] == kind:
                earlier.update(dict.fromkeys(touched, access))
            elif order[1] == kind and (shared := earlier.keys() & touched):
                yield order, earlier[min(shared)], access, min(shared)
                del unfenced[order]
