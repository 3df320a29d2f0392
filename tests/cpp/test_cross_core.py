"""Compiled kernels whose cores wait for each other by polls, flags and atomics."""

import numpy as np
import pytest
from cpp.running import complaints, kernel_of, lines_of

import perfmodel as pm

CORES, N = 4, 64
PARTS = """
struct Core {
    GlobalTensor<int32_t> flags, data, out;
    void drain() { PipeBarrier<PIPE_ALL>(); }
    LocalTensor<int32_t> tile, other, small, seen;
    int me = GetBlockIdx(), next = (me + 1) % GetBlockNum(), tries = 0;
    void flush(int at) { DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flags[at]); }
    void store() { Duplicate(tile, me + 1, 64); PipeBarrier<PIPE_ALL>(); DataCopy(data[64 * me], tile, 64); }
    void forward(int from) { DataCopy(other, data[64 * from], 64); drain(); DataCopy(out[64 * me], other, 64); }
    void raise() { flags.SetValue(16 * me, 1); flush(16 * me); }
    int look(int core) { flush(16 * core); return flags.GetValue(16 * core); }
    void run(__gm__ int32_t* words, bool right);
};
__global__ void k(__gm__ int32_t* flags, __gm__ int32_t* data, __gm__ int32_t* out, int right) {
    TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, 2048);
    Core core; core.flags.SetGlobalBuffer(flags); core.data.SetGlobalBuffer(data); core.out.SetGlobalBuffer(out);
    core.tile = buffer.Get<int32_t>(), core.other = core.tile[64];
    core.small = core.tile[128], core.seen = core.tile[256];
    core.run(flags, right);
}
"""
STORE, FORWARD = 8, 9
DRAIN = "if (right) PipeBarrier<PIPE_ALL>();"
BY_COPY = """Duplicate(small, 1, 8); SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0);
    DataCopy(flags[16 * me], small, 8);"""
MEETINGS = {
    "scalar poll": DRAIN + "raise(); while (!look(next)) {}",
    "poll that reads before its loop": DRAIN + "raise(); int v = look(next);\n while (v != 1) v = look(next);",
    "poll that may give up": DRAIN + "raise(); while (look(next) == 0 && tries < 9999) tries++;",
    "poll of every core": DRAIN + "raise(); for (int i = 0; i < 4; i++)\n while (!look(i)) {}",
    "poll by copy": DRAIN
    + BY_COPY
    + """while (true) {
        DataCopy(seen, flags, 64); PipeBarrier<PIPE_ALL>();
        bool all = true;
        for (int i = 0; i < 4; i++) if (seen.GetValue(16 * i) == 0) all = false;
        PipeBarrier<PIPE_ALL>();
        if (all) break;
    }""",
    "poll past the cache": DRAIN + "WriteGmByPassDCache(words + me, 1); while (!ReadGmByPassDCache(words + next)) {}",
    "atomic counter": DRAIN + "AtomicAdd(words, 1);\n while (AtomicAdd(words, 0) < 4) {}",
    "hardware flag": """right ? CrossCoreSetFlag<0, PIPE_MTE3>(2) : CrossCoreSetFlag<0, PIPE_V>(2);
        CrossCoreWaitFlag(2);""",
    "config": """static constexpr SyncAllConfig stores{PIPE_MTE3, PIPE_MTE2}, loads{PIPE_MTE2, PIPE_MTE2};
        right ? SyncAll<true, stores>() : SyncAll<true, loads>();""",
    "software": "if (right || me < 2) SyncAll(flags, small, right ? 4 : 2);",
    "IB": "IBSet(flags, small, me, 1); IBWait(flags, small, right ? next : me, 1);",
}


def kernel_with(folder, body):
    return kernel_of(folder, f"{PARTS}void Core::run(__gm__ int32_t* words, bool right) {{ {body} }}")


def outcome(kernel, right):
    flags, data, out = (np.zeros(CORES * N, np.int32) for _ in range(3))
    try:
        run = pm.launch(kernel, flags, data, out, int(right), cores=CORES)
    except pm.KernelError as error:
        return None, error.findings
    return out[::N].tolist(), complaints(run.findings)


@pytest.mark.parametrize("meeting", MEETINGS)
def test_cores_are_ordered_only_by_a_right_meeting(tmp_path, meeting):
    kernel = kernel_with(tmp_path, f"store(); {MEETINGS[meeting]}\n forward(next);")
    assert outcome(kernel, True) == ([2, 3, 4, 1], [])
    (race,) = outcome(kernel, False)[1]
    assert race.kind == "race" and {STORE, FORWARD} <= set(lines_of(race))


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("race", "raise(); if (right) SyncAll(); out.SetValue(64 * me, look(next));"),
        ("race", "raise(); if (right) SyncAll();\n while (tries < 4 && look(tries) != 5) tries++;"),
        ("missing_flush", "raise(); if (!right)\n while (!flags.GetValue(16 * next)) {}"),
        ("missing_flush", "if (me == 3) raise(); else while (!flags.GetValue(48)) if (right) flush(48);"),
        ("deadlock", "if (right || me) raise(); while (!look(next)) {}"),
        ("deadlock", "if (right || me) CrossCoreSetFlag<0, PIPE_MTE3>(0); CrossCoreWaitFlag(0);"),
        ("deadlock", "if (right || me) CrossCoreSetFlag<1, PIPE_MTE3>(0); CrossCoreWaitFlag<1>(0); look(0);"),
    ],
)
def test_a_mistake_in_a_protocol_is_found(tmp_path, kind, body):
    kernel = kernel_with(tmp_path, body)
    assert outcome(kernel, True)[1] == []
    assert {finding.kind for finding in outcome(kernel, False)[1]} == {kind}


@pytest.mark.parametrize(
    ("enter", "leave"),
    [
        ("WaitPreBlock(flags, small);", "NotifyNextBlock(flags, small);"),
        ("while (AtomicCas(lock, 0u, 1u)) {}", "PipeBarrier<PIPE_ALL>(); AtomicExch(lock, 0u);"),
    ],
)
def test_cores_that_take_turns_lose_no_update(tmp_path, enter, leave):
    body = f"""auto lock = (__gm__ uint32_t*)words + 128; InitDetermineComputeWorkspace(flags, small);
        for (int i = 0; i < 3; i++) {{
            if (right) {{ {enter} }}
            DataCopy(tile, out, 64); PipeBarrier<PIPE_ALL>(); Adds(tile, tile, me + 1, 64); PipeBarrier<PIPE_ALL>();
            DataCopy(out, tile, 64);
            if (right) {{ {leave} }}
        }}"""
    kernel = kernel_with(tmp_path, body)
    assert outcome(kernel, True) == ([30, 0, 0, 0], [])
    assert "race" in {finding.kind for finding in outcome(kernel, False)[1]}


@pytest.mark.parametrize("look", ["look(i)", "(DataCopy(seen, flags[16 * i], 8), drain(), seen.GetValue(0))"])
def test_each_round_of_a_counting_barrier_takes_about_as_long_as_the_first(tmp_path, look):
    body = f"""for (int count = 1; count <= 1 + 2 * right; count++) {{
        WriteGmByPassDCache(words + 16 * me, count);
        for (int i = 0; i < 8; i++)
            while ({look} < count) {{}}
    }}"""
    kernel = kernel_with(tmp_path, body)
    runs = (pm.launch(kernel, *np.zeros((3, 128), np.int32), more, cores=8) for more in (0, 1))
    one, three = (run.timeline.cycles - run.usage.launch_cycles for run in runs)
    assert 2 * one < three < 3.1 * one


def test_atomics_return_each_cores_own_old_value(tmp_path):
    body = """out.SetValue(64 * me, AtomicAdd(words, 10) + (int)AtomicMax((__gm__ float*)words + 16, 0.5f + me));"""
    assert outcome(kernel_with(tmp_path, body), True) == ([0, 10, 21, 32], [])
