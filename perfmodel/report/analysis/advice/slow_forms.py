"""Level-0 calls on a chip with registers, where the library puts a barrier before every repeat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cache

from perfmodel.engine.timing.vector_unit.hoisting import renamed
from perfmodel.model.program import Call
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, Body, Instruction, Loop, Step
from perfmodel.model.vector.repeats import RepeatOperand
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.loops import PlainLoop, is_store, is_tensor_level, plain_loop, with_body
from perfmodel.report.analysis.phrases import joined

_BLOCKS = REGISTER_BYTES // BLOCK_BYTES
_MODES = {_BLOCKS: ("norm", "norm"), _BLOCKS // 2: ("unpack", "pack"), _BLOCKS // 4: ("unpack4", "pack4")}
"""By the blocks of an operand's repeat: the load and the store of a call by count."""
_RESIZING = ("pack", "unpack", "mask_pack")
_UPDATE_MASK = Instruction("update_mask", "PLT", "u32")


class Remedy(Enum):
    COUNT = "The elements lie end to end, so pass their count in place of the mask, repeats and strides"
    ACCUMULATOR = (
        "The result also goes through UB each time. Keep it in a register: in one @vector_function, "
        "load it before a loop over the repeats and store it after that loop"
    )
    REGISTERS = "The repeats do not depend on each other, so write them as a loop in one @vector_function"


def faster_forms(run: AdvisedRun) -> Iterator[Advice]:
    if run.timeline.device.repeat_unit.exists or not run.could_gain("hbm", "l2", "copy"):
        return
    calls: dict[Remedy, list[Call]] = defaultdict(list)
    for call in run.calls_on_path:
        if remedy := _remedy_for(call):
            calls[remedy].append(call)
    for remedy, slow in calls.items():

        @cache
        def faster(call: Call, remedy: Remedy = remedy) -> Call:
            return with_body(call, _body_with(remedy, call)) if _remedy_for(call) is remedy else call

        if sites := run.lines_that_gain(slow, faster):
            names = joined(dict.fromkeys(call.name for call in slow if call.site in sites))
            change = f"at Level 0, the library's {names} waits at a barrier before every repeat. {remedy.value}"
            yield run.advice("slow_form", change, run.cycles_with_calls(faster, sites), sites)


def _remedy_for(call: Call) -> Remedy | None:
    trace, addresses = call.binding.trace, call.binding.addresses
    if not is_tensor_level(trace) or len(trace.by_repeats) != 1 or not (loop := plain_loop(trace)):
        return None
    instructions, (_, _, repeats, dst, sources) = [step.instruction for step in loop.trips[0]], trace.by_repeats[0]
    modes = {each.mode for each in instructions if each.pointer is not None}
    if not dst or repeats < 2 or modes != {"strided"} or all(each.opcode != "MEMBAR" for each in instructions):
        return None
    if {each.pointer for each in instructions} - {None} != {operand.pointer for operand in (dst, *sources)}:
        return None

    def extent(operand: RepeatOperand) -> range:
        blocks = (repeats - 1) * operand.repeat_stride + (operand.blocks - 1) * operand.block_stride + 1
        return range(addresses[operand.pointer], addresses[operand.pointer] + blocks * BLOCK_BYTES)

    written = extent(dst)
    shared = [each for each in sources if extent(each).start < written.stop and written.start < extent(each).stop]
    if any(extent(each) != written or each[1:] != dst[1:] for each in shared):
        return None  # A repeat may load what an earlier one has stored.
    if not dst.repeat_stride:
        return Remedy.ACCUMULATOR if shared and all(each.blocks == dst.blocks for each in sources) else None
    if shared and sum(end - start for start, end in call.binding.writes) < _stored_bytes(call):
        return None
    is_dense = all(each.block_stride == 1 and each.repeat_stride == each.blocks in _MODES for each in (dst, *sources))
    is_whole = len(call.binding.writes) == 1 and max(each.blocks for each in (dst, *sources)) == _BLOCKS
    return Remedy.COUNT if is_dense and is_whole else Remedy.REGISTERS


def _stored_bytes(call: Call) -> int:
    """Counting those twice that two repeats store."""
    stores = (access for access in call.binding.trace.accesses if access.writes)
    return sum(end - start for access in stores for start, end in access.spans)


def _body_with(remedy: Remedy, call: Call) -> Body:
    loop, (_, _, _, dst, sources) = plain_loop(call.binding.trace), call.binding.trace.by_repeats[0]
    assert loop and dst
    operands = {operand.pointer: operand for operand in (dst, *sources)}
    dropped = _RESIZING if remedy is Remedy.COUNT else ()

    def plain(step: Step) -> Step:
        if step.instruction.name in dropped:
            return step._replace(instruction=step.instruction._replace(opcode=""))
        if step.instruction.pointer is None or (operand := operands[step.instruction.pointer]).block_stride != 1:
            return step
        stores = is_store(step)
        mode = _MODES[operand.blocks][stores] if remedy is Remedy.COUNT else "norm"
        mask = step.instruction.mask if stores else None
        return Step(step.instruction._replace(opcode="VSTS" if stores else "VLDS", mode=mode, mask=mask), step.values)

    trips = [[plain(step) for step in trip if step.instruction.opcode != "MEMBAR"] for trip in loop.trips]
    before = list(map(plain, loop.before))
    if remedy is Remedy.COUNT:
        return _counting(PlainLoop(before, trips))
    fixed = {pointer for pointer, operand in operands.items() if not operand.repeat_stride}
    once = [step for step in trips[0] if step.instruction.pointer in fixed]
    trips = [[step for step in trip if step.instruction.pointer not in fixed] for trip in trips]
    loads, stores = [step for step in once if not is_store(step)], list(filter(is_store, once))
    if stores:
        addresses = call.binding.addresses
        kept = next(each for each, *_ in loads if addresses[each.pointer or 0] == addresses[dst.pointer])
        names = {kept.dst[0]: stores[0].instruction.src[0]}
        loads, *trips = ([Step(renamed(each, names), values) for each, values, _ in part] for part in (loads, *trips))
    return [*before, *loads, Loop(trips), *stores]


def _counting(loop: PlainLoop) -> Body:
    """A call by count makes its mask in every trip."""
    if any(step.instruction.opcode == "PLT" for step in loop.trips[0]):
        return [*loop.before, Loop(loop.trips)]
    masks = [step.instruction.dst for step in loop.before if _is_mask(step)]
    update = Step(_UPDATE_MASK._replace(dst=masks[0]))
    rest = [step for step in loop.before if not _is_mask(step)]
    derived = [step for step in loop.before if step.instruction.name == "mask_pack"]
    return [*rest, Loop([[update, *derived, *trip] for trip in loop.trips])]


def _is_mask(step: Step) -> bool:
    return any(name.startswith("p") for name in step.instruction.dst)
