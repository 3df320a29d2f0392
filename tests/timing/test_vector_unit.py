"""The vector unit's mechanisms, against times worked out by hand, and the builder of published cases."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfmodel.engine.timing.vector_unit import ADDRESS_PERIOD, explain_function, time_function
from perfmodel.engine.timing.vector_unit.unrolling import with_compiled_loops
from perfmodel.model.device.loading import load_device
from perfmodel.model.device.vector_unit import Accesses, Barriers, FrontEnd
from perfmodel.model.errors import InputError
from perfmodel.model.vector.ir import Instruction, Loop, Step, steps_of
from perfmodel.studies.validation.vector_cases import build_program, predict

DEVICE = load_device("950pr")
# Fitted figures are pinned, so that a refit moves no expectation here. With no start or drain, a function's
# time is the cycle of its last store, or the cycle in which its last result can be used.
UNIT = replace(
    DEVICE.vector,
    start_cycles=0,
    drain_cycles=0,
    front_end=FrontEnd(dispatch_width=5, fetch_width=6, loop_cycles=3, loop_lookahead=2, unaligned_cycles=4),
    window=replace(DEVICE.vector.window, compute_queue=58, store_queue=24, physical_registers=68, register_release=12),
    accesses=Accesses(strided_interval=2, indexed_extra_latency=10, unknown_index_passes=2),
    barriers=Barriers(store_load=10, load_store=20, store_store=10, all=15),
)
repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def op(opcode, dst="", src="", **fields):
    return {"op": opcode, "t": "f32", "dst": dst.split(), "src": src.split(), **fields}


def load(dst, buf="a", **fields):
    return op("VLDS", dst, buf=buf, **fields)


def store(src, buf="c", **fields):
    return op("VSTS", "", src, buf=buf, **fields)


def loop(trips, *body, **fields):
    return {"loop": trips, "body": list(body), **fields}


def repeat(times, *body):
    return {"repeat": times, "body": list(body)}


def cycles(*program, unit=UNIT, **buffers):
    return time_function(*build_program(program, buffers), unit).cycles


def explain(*program, unit=UNIT, **buffers):
    return explain_function(*build_program(program, buffers), unit)


def with_window(**figures):
    return replace(UNIT, window=replace(UNIT.window, **figures))


class TestExecution:
    def test_start_and_drain_surround_the_work(self):
        unit = replace(UNIT, start_cycles=20, drain_cycles=15, overlap_cycles=18)
        time = time_function(*build_program([load("x"), op("VADDS", "x", "x"), store("x")]), unit)
        assert (time.cycles, time.overlap) == (20 + 6 + 5 + 15, 18)  # Load to use 6, add to store 7 - 2.
        assert time_function([], [], unit).cycles == 35

    @pytest.mark.parametrize(
        ("opcode", "dtype", "step"),
        [
            ("VADDS", "f32", 3),
            ("VMULS", "f32", 4),
            ("VABS", "f32", 2),
            ("VEXP", "f32", 13),
            ("VEXP", "f16", 18),
        ],
    )
    def test_a_chain_runs_at_the_forwarding_distance(self, opcode, dtype, step):
        assert cycles(repeat(10, op(opcode, "x", "x", t=dtype))) == 10 * step

    @pytest.mark.parametrize(
        ("opcode", "dtype", "last_start", "step"),
        [
            ("VADDS", "f32", 9, 3),
            ("VADDS", "i32", 18, 3),
            ("VEXP", "f32", 36, 13),
            ("VEXP", "f16", 72, 18),
            ("VCMAX", "f32", 19, 13),
        ],
    )
    def test_independent_operations_run_at_the_ports_rate(self, opcode, dtype, last_start, step):
        assert cycles(repeat(20, op(opcode, "y", "x", t=dtype))) == last_start + step

    @pytest.mark.parametrize(("holds_port", "each"), [(0, 1.5), (1, 2)])
    def test_a_slow_cast_may_hold_its_port(self, holds_port, each):
        casts = replace(UNIT.pipelines["small_floats"], holds_port=holds_port)
        unit = replace(UNIT, pipelines={**UNIT.pipelines, "small_floats": casts})
        trio = op("VCVT", "y", "x", t="f32>e4m3"), repeat(2, op("VMUL", "z", "x"))
        assert cycles(repeat(200, *trio), unit=unit) - cycles(repeat(100, *trio), unit=unit) == 100 * each

    def test_younger_operations_pass_a_waiting_one(self):
        chain = repeat(3, op("VEXP", "x", "x"))
        assert cycles(chain, repeat(20, op("VADDS", "y", "z"))) == cycles(chain) == 39

    def test_a_port_finishes_one_result_a_cycle(self):
        one_port = replace(UNIT, execution_ports=1)
        # The add could start in cycle 1, but would finish with the multiply in cycle 8.
        assert cycles(op("VMULS", "y", "x"), op("VADDS", "z", "x"), unit=one_port) == 2 + 3

    def test_dispatch_takes_five_a_cycle(self):
        assert cycles(repeat(50, op("PSET", "p")), store("x")) == 10

    def test_the_queue_bounds_how_far_two_chains_overlap(self):
        chains = repeat(20, op("VADDS", "x", "x")), repeat(20, op("VADDS", "y", "y"))
        # With 4 entries the second chain gets in the cycle after the first one's 17th add starts.
        assert cycles(*chains, unit=with_window(compute_queue=4)) == 16 * 3 + 1 + 60
        assert cycles(*chains) == 4 + 60

    def test_registers_come_back_after_their_last_reader(self):
        # One register: each load waits for the store before it, 8 cycles after its load, and 12 more.
        assert cycles(repeat(3, load("x"), store("x")), unit=with_window(physical_registers=1)) == 2 * 20 + 8

    def test_a_rename_is_free_and_passes_the_dependence_on(self):
        exp = Step(Instruction("exp", "VEXP", "f32", ("v0",), ("v1",)))
        rename = Step(Instruction("alias", "", "f32", ("v1",), ("v0",)))
        assert time_function([exp, *[rename] * 100, exp], [], UNIT).cycles == 26


class TestUnifiedBuffer:
    def test_two_loads_share_a_cycle_only_in_different_banks(self):
        pairs = repeat(8, load("x", "a", addr=[0]), load("y", "b", addr=[0]))
        assert cycles(pairs, a=0, b=4096 + 256) == 7
        assert cycles(pairs, a=0, b=4096) == 15
        assert explain(pairs, a=0, b=4096).bank_conflict_cycles == 15

    def test_half_register_loads_fit_side_by_side_in_one_bank(self):
        assert cycles(load("x", addr=[0], mode="unpack"), load("y", addr=[128], mode="unpack")) == 0

    def test_unaligned_loads_do_not_wait_for_their_carry(self):
        assert cycles(repeat(10, op("VLDUS", "x u0", "u0", buf="a"))) == 4

    def test_each_run_of_unaligned_accesses_waits_for_its_address(self):
        prime, read = op("VLDAS", "u0", buf="a"), op("VLDUS", "x u0", "u0", buf="a")
        assert cycles(repeat(20, prime, read)) - cycles(repeat(10, prime, read)) == 10 * 4

    def test_stores_go_one_a_cycle(self):
        assert cycles(repeat(10, store("x"))) == 9

    def test_a_pair_of_loads_pushes_a_store_back(self):
        assert cycles(store("z"), load("x")) == 0
        assert cycles(store("z"), load("x"), load("y")) == 1

    @pytest.mark.parametrize(("stride", "each"), [(0, 2), (1, 2), (9, 2), (4, 4), (8, 8), (16, 8)])
    def test_a_block_stride_costs_its_fullest_bank_group(self, stride, each):
        access = op("VSSTB", "", "x", buf="c", block_stride=stride)
        assert cycles(repeat(5, access)) - cycles(repeat(4, access)) == each

    @pytest.mark.parametrize(
        ("index", "each"),
        [("contiguous", 2), ("alternating elements 0 and 128", 4), ("stride 64", 128), ("random", 4)],
    )
    def test_a_gather_costs_its_fullest_sub_bank(self, index, each):
        access = op("VGATHER2", "x", "i", buf="a", index=index)
        assert cycles(repeat(5, access)) - cycles(repeat(4, access)) == each

    def test_a_barrier_holds_only_the_accesses_it_names(self):
        assert cycles(store("x"), {"barrier": "store_load"}, load("y"), op("VEXP", "y", "y")) == 11 + 7 + 13
        assert cycles(load("x"), {"barrier": "load_store"}, load("y"), op("VEXP", "y", "y")) == 7 + 13
        assert cycles(load("x"), {"barrier": "load_store"}, store("z")) == 21

    def test_a_full_barrier_without_a_figure_of_its_own_is_the_others_at_once(self):
        unit = replace(UNIT, barriers=replace(UNIT.barriers, all=0))
        assert cycles(store("x"), {"barrier": "all"}, load("y"), op("VEXP", "y", "y"), unit=unit) == 11 + 7 + 13
        assert cycles(load("x"), {"barrier": "all"}, store("z"), unit=unit) == 21

    def test_barriers_queue_behind_each_other(self):
        assert cycles(store("x"), repeat(3, {"barrier": "all"}), store("x")) == 1 + 3 * 15


class TestLoops:
    def test_a_trip_takes_at_least_a_cycle(self):
        assert cycles(loop(100, op("PLT", "p"))) == 100

    def test_an_inner_loop_costs_its_trips_and_five_cycles(self):
        inner = loop(3, op("PLT", "p"))
        assert cycles(loop(21, inner)) - cycles(loop(20, inner)) == 3 + 5

    def test_a_trip_of_seven_instructions_takes_two_cycles_of_the_sequencer(self):
        inner = loop(3, repeat(7, op("PLT", "p")))
        assert cycles(loop(21, inner)) - cycles(loop(20, inner)) == 3 * 2 + 5

    def test_a_loop_without_trips_still_costs_its_set_up(self):
        assert cycles(loop(0, op("VEXP", "x", "x")), store("x")) == 4

    def test_invariants_run_once(self):
        assert explain(loop(50, op("VEXP", "k", "c"), op("VADD", "s", "s k"))).operations == 51

    def test_equal_invariants_share_a_register(self):
        terms = [node for n in range(40) for node in (op("VBR", f"k{n}"), op("VADD", "s", f"s k{n}"))]
        report = explain(loop(10, *terms))
        assert (report.operations, report.time.spills) == (1 + 10 * 40, 0)

    def test_a_scalar_that_changes_keeps_its_instruction_in_the_loop(self):
        shift = Instruction("shls", "VSHLS", "i32", ("v0",), ("v1",))
        assert explain_function([Loop([[Step(shift, (n,))] for n in range(9)])], [], UNIT).operations == 9

    def test_a_different_trip_among_equal_ones_counts(self):
        add, exp = ([Step(Instruction("", name, "f32", ("v0",), ("v0",)))] for name in ("VADDS", "VEXP"))
        trips = [add] * 500 + [exp] + [add] * 500
        assert time_function([Loop(trips)], [], UNIT).cycles == 1 + 1000 * 3 + 1 + 13


class TestRegisterPressure:
    def test_many_names_are_no_pressure(self):
        report = explain(*(node for n in range(60) for node in (load(f"x{n}"), store(f"x{n}"))))
        assert (report.live_vectors, report.time.spills) == (1, 0)

    def test_each_value_too_many_is_stored_and_reloaded(self):
        report = explain(*(load(f"x{n}") for n in range(35)), *(store(f"x{n}") for n in range(35)))
        assert (report.live_vectors, report.time.spills, report.operations) == (35, 3, 70 + 2 * 3)


class TestAssumptions:
    @pytest.mark.parametrize(
        ("node", "assumed"),
        [
            (op("VADD", "x", "x"), []),
            (op("VCVT", "x", "x", t="f32>i32"), []),
            (op("VLRELU", "x", "x"), ["VLRELU"]),
            (op("VNEW", "x", "x"), ["VNEW"]),
            (op("VDIV_PRECISE", "x", "x"), ["VDIV_PRECISE"]),
            (op("VDIV", "x", "x", t="i32"), ["VDIV.i32"]),
            (op("VADD", "x", "x", t="i64"), ["VADD.i64"]),
            (op("PLDS", "p", buf="a"), ["PLDS"]),
        ],
    )
    def test_unpublished_timing_is_reported(self, node, assumed):
        assert time_function(*build_program([node]), UNIT).assumed == frozenset(assumed)

    def test_a_wide_operation_without_a_sequence_is_a_chain_of_narrow_ones(self):
        assert cycles(op("VADD", "y", "x", t="i64"), unit=replace(UNIT, sequences={})) == UNIT.wide_steps * 3

    def test_an_opcode_needs_a_known_pipeline(self, tmp_path):
        file = tmp_path / "chip.toml"
        file.write_text('extends = "950pr"\n[vector.opcodes.add]\npipeline = "aritmetic"\n')
        with pytest.raises(InputError, match="Did you mean 'arithmetic'"):
            load_device(file)


class TestExplanation:
    def test_a_recurrence_is_named_by_its_site(self):
        report = explain(loop(100, load("x"), op("VMUL", "s", "s x")))
        link = max(report.chain, key=lambda link: link.cycles)
        assert report.limit == link.cause == "dependence"
        assert (link.site, link.opcode, link.cycles) == ("program[0].body[1]", "VMUL", 6 + 99 * 4)
        assert max(report.stalls, key=report.stalls.get) in ("queue", "registers")

    def test_a_saturated_pipeline_is_the_limit(self):
        report = explain(loop(100, load("x"), op("VEXP", "x", "x"), store("x")))
        total = report.time.cycles
        assert report.limit == "execution ports"
        assert report.pipeline_busy == {"transcendental": 200 / total}
        used = {"dispatch": 60, "execution": 50, "load": 50, "store": 100, "ub": 100}
        assert report.busy == {name: count / total for name, count in used.items()}

    def test_barriers_and_short_loops_are_limits_too(self):
        assert explain(loop(20, store("x"), {"barrier": "all"})).limit == "barrier"
        assert explain(loop(20, loop(2, store("x")))).limit == "loop"


registers = st.sampled_from("vwxyz")
addresses = st.tuples(st.sampled_from([0, 32, 256]), st.sampled_from([0, 128, 256]))
instructions = st.one_of(
    st.builds(op, st.sampled_from(["VADDS", "VMULS", "VEXP", "VCADD", "VLN_PRECISE"]), registers, registers),
    st.builds(lambda a, b: op("VADD", a, f"{a} {b}"), registers, registers),
    st.builds(load, registers, st.sampled_from("ab"), addr=addresses, mode=st.sampled_from(["norm", "unpack"])),
    st.builds(store, registers, mode=st.sampled_from(["norm", "interleave"])),
    st.builds(op, st.just("VSLDB"), registers, buf=st.just("a"), block_stride=st.integers(0, 8)),
    st.fixed_dictionaries({"barrier": st.sampled_from(["store_load", "load_store", "all"])}),
)


def loops(nodes, trips):
    bodies, factors = st.lists(nodes, min_size=1, max_size=5), st.sampled_from([1, 1, 2, 3, 40])
    return st.builds(lambda n, body, factor: loop(n, *body, unroll=factor), trips, bodies, factors)


inner_loops = loops(instructions, st.sampled_from([0, 1, 3, 40, 90]))
outer_loops = loops(instructions | inner_loops, st.integers(1, 7))
programs = st.lists(st.one_of(inner_loops, outer_loops, instructions), min_size=1, max_size=3)


class TestProperties:
    @repeatable
    @given(programs)
    def test_explaining_changes_no_time(self, program):
        assert cycles(*program) == explain(*program).time.cycles

    @repeatable
    @given(programs)
    def test_no_resource_is_overbooked_and_the_causes_add_up(self, program):
        report = explain(*program, unit=DEVICE.vector)
        assert max(*report.busy.values(), *report.pipeline_busy.values()) <= 1
        assert sum(report.causes.values()) == report.time.cycles
        assert min(report.causes.values()) > 0

    @repeatable
    @given(programs, st.integers(0, 15), st.integers(1, 100))
    def test_addresses_matter_only_within_their_period(self, program, block, periods):
        assert cycles(*program, a=32 * block) == cycles(*program, a=32 * block + periods * ADDRESS_PERIOD)


class TestCaseBuilder:
    def test_accesses_stream_unless_they_have_an_address(self):
        program = [loop(3, load("x", mode="unpack"), store("x", addr=[64, 512]))]
        body, pointers = build_program(program, {"a": 1024, "c": 96})
        assert [step.values[0] for step in steps_of(body)] == [0, 64, 128, 576, 256, 1088]
        assert pointers == (1024, 96)

    def test_a_merge_is_an_operation_and_a_masked_move(self):
        body, _ = build_program([op("VADD", "s", "s x", mask="p", merge=True)])
        add, move = (step.instruction for step in steps_of(body))
        assert (move.opcode, move.src, move.mask) == ("VMOV", add.dst + move.dst, add.mask)
        assert add.src[0] == move.dst[0] != add.dst[0]

    def test_unrolling_interleaves_trips_and_leaves_a_remainder(self):
        main, remainder = with_compiled_loops(build_program([loop(7, load("x"), store("x"), unroll=3)])[0], UNIT.window)
        trip = [step.instruction for step in main.trips[0]]
        assert (len(main.trips), len(remainder.trips)) == (2, 1)
        assert len({first.dst for first in trip[:3]}) == 3
        assert [first.dst for first in trip[:3]] == [second.src for second in trip[3:]]

    def test_unrolling_keeps_a_recurrence(self):
        body = op("VADDS", "t", "s"), op("VMULS", "s", "t")
        assert cycles(loop(12, *body, unroll=4)) == cycles(loop(12, *body)) == 1 + 12 * 7

    def test_spans(self):
        program = [loop(1, load("x"), store("x"))]
        alone = predict({"span": "vf_execute", "program": program}, DEVICE)
        assert predict({"span": "vec_pipe_busy", "program": program}, DEVICE) == alone
        assert predict({"span": "tile_op", "program": program}, DEVICE) == alone - 1  # It has no loop.
        assert predict({"span": "back_to_back", "program": program}, DEVICE) == alone - UNIT.overlap_cycles

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"span": "wall"}, "unknown span"),
            ({"program": None}, "must be a list of nodes"),
            ({"buffers": {"a": "0"}}, "address of a"),
            ({"program": [{"jump": 1}]}, r"program\[0\] must have one of"),
            ({"program": [loop(-1)]}, "0 or more"),
            ({"program": [loop(4, unroll=0)]}, "1 or more"),
            ({"program": [loop(10**6, loop(10**6))]}, "limit of 2,000,000"),
            ({"program": [{"barrier": "some"}]}, "unknown barrier"),
            ({"program": [op("VLDS", "x")]}, "buf must be a name"),
            ({"program": [load("x", mode="unpak")]}, "Did you mean 'unpack'"),
            ({"program": [load("x", addr=5)]}, "addr must be"),
            ({"program": [op("VADD", t="float")]}, "must be a type"),
            ({"program": [{"op": "VADD", "dst": "x"}]}, "list of register names"),
        ],
    )
    def test_a_malformed_case_is_refused_with_its_cause(self, change, message):
        with pytest.raises(InputError, match=message):
            predict({"span": "vf_execute", "program": [], **change}, DEVICE)


def test_the_example_in_the_manual(capsys):
    page = (Path(__file__).resolve().parents[2] / "docs/vector-unit.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    printed_cycles, limit = capsys.readouterr().out.splitlines()
    assert 200 < float(printed_cycles) < 300  # Each of the two ports starts an exponential every four cycles.
    assert limit == "execution ports"
