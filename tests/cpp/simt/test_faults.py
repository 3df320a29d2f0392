"""Each faulty kernel is found at its lines, and its clean twin is left alone."""

import numpy as np
import pytest
from cpp.running import kernel_of
from cpp.simt.threaded import findings_of, grid_kernel, ints, thread_kernel, verdict

import perfmodel as pm

SHARED = "__ubuf__ int s[64]; "

# In each body, `[[faulty|clean]]` gives the two versions.
TWINS = {
    "read past an array": ("y[t] = x[t [[+ 1|]]];", "out_of_bounds", [1], "thread 63 reads element 64 of 'x'"),
    "write before an array": ("\ny[t [[- 1|]]] = 0;", "out_of_bounds", [2], "thread 0 writes element -1 of 'y'"),
    "past a shared array": (
        SHARED + "__ubuf__ int* p = s; p[t [[+ 1|]]] = 0;",
        "out_of_bounds",
        [1],
        "byte 256 of 's', which has 256 B",
    ),
    "past a private array": (
        "int own[4] = {}; int* p = own; y[t] = p[t % [[5|4]]];",
        "out_of_bounds",
        [1],
        "element 4 goes outside 'own'",
    ),
    "misaligned vector": ("y[t] = ((__gm__ int2*)(x + [[1|2]]))->y;", "misaligned", [1], "multiple of 8 B"),
    "division by zero": ("y[t] = 7 / (x[t] + [[0|1]]);", "exception", [1], "divided by zero"),
    "no barrier before a read": (
        SHARED + "s[t] = t + 1;\n[[|asc_syncthreads();]] if (t >= 32) y[t] = s[t - 32];",
        "race",
        [1, 2],
        "thread 0 writes and thread 32 reads byte 0 of 's' with no barrier between",
    ),
    "no barrier before the next write": (
        SHARED + "s[t] = t; asc_syncthreads(); y[t] = s[63 - t];\n[[|asc_syncthreads();]] s[t] = -1;",
        "race",
        [2, 1],
        "no barrier between",
    ),
    "a shuffle orders only its warp": (
        SHARED + "s[t] = t + 1; asc_shfl(t, 0);\nif (t >= 32) y[t] = s[t ^ [[32|1]]];",
        "race",
        [1, 2],
        "no barrier between",
    ),
    "a write after the reads of many": (
        "int v = y[0]; asc_shfl(v, 0); [[|asc_syncthreads();]]\nif (t == 63) y[0] = v + 1;",
        "race",
        [1, 2],
        "element 0 of 'y'",
    ),
    "a sum without atomics": ("[[y[t % 4] += 1|asc_atomic_add(y + t % 4, 1)]];", "race", [1], "element 0 of 'y'"),
    "a counter read too early": (
        "asc_atomic_add(y, 1);\n[[|asc_syncthreads();]] if (t == 0) y[1] = y[0];",
        "race",
        [2, 1],
        "reads and thread 1 atomically updates",
    ),
    "a byte of another's word": (
        "y[t] = t + 1;\nif (t) ((__gm__ char*)y)[4 * t [[- 1|]]] = 9;",
        "race",
        [1, 2],
        "thread 0 writes and thread 1 writes",
    ),
    "a barrier that the readers skip": (
        SHARED + "s[t] = t + 1; if (t < [[32|64]]) asc_syncthreads();\nif (t >= 32) y[t] = s[t - 32];",
        "race",
        [1, 2],
        "no barrier between",
    ),
    "two barriers": (
        "if (t < [[32|64]]) asc_syncthreads();\nelse asc_syncthreads();",
        "divergent_barrier",
        [1, 2],
        "different barriers",
    ),
    "an undefined index": (
        SHARED + "if (t < [[63|64]]) s[t] = t;\nint i = s[t];\ny[t] = x[i];",
        "undefined_output",
        [3, 2, 1],
        "thread 63 depends on bytes of 's' that were left unwritten",
    ),
    "an undefined result": (
        SHARED + "if (t < 63) s[t] = t; int v = s[t] + 1;\nif (t < [[64|63]]) y[t] = v;",
        "undefined_output",
        [2, 1],
        "element 63 of 'y' holds",
    ),
    "a shuffle from an absent lane": (
        "if (t < 16)\nif (asc_shfl_xor(t, [[16|8]])) y[t] = 1;",
        "undefined_output",
        [2],
        "a lane that did not take part",
    ),
}


def versions(text):
    faulty, clean = (text.replace("]]]", "]]\0") for _ in range(2))
    while "[[" in faulty:
        start, middle = faulty.index("[["), faulty.index("|", faulty.index("[["))
        end = faulty.index("]]", middle)
        choice = faulty[start : end + 2]
        faulty, clean = (
            faulty.replace(choice, faulty[start + 2 : middle]),
            clean.replace(choice, faulty[middle + 1 : end]),
        )
    return faulty.replace("\0", "]"), clean.replace("\0", "]")


@pytest.mark.parametrize(("text", "kind", "lines", "words"), TWINS.values(), ids=TWINS)
def test_a_fault_and_its_clean_twin(tmp_path, text, kind, lines, words):
    faulty, clean = (thread_kernel(tmp_path, body) for body in versions(text))
    assert verdict(faulty, ints(64), 0 * ints(64))[0] == (kind, "fault", lines)
    assert words in findings_of(faulty, ints(64), 0 * ints(64))[0].message
    assert verdict(clean, ints(64), 0 * ints(64)) == []


def test_a_barrier_that_ended_threads_never_reach_passes_with_a_warning(tmp_path):
    kernel = thread_kernel(tmp_path, SHARED + "s[t] = t; if (t >= 40) return;\nasc_syncthreads(); y[t] = s[63 - t];")
    y = ints(40)
    assert verdict(kernel, ints(1), y) == [("divergent_barrier", "warning", [2])]
    np.testing.assert_array_equal(y, 63 - ints(40))


def test_equal_stores_and_rounded_atomic_sums_are_warnings(tmp_path):
    assert verdict(thread_kernel(tmp_path, "y[0] = 5;"), ints(1), ints(1), cores=2) == [("race", "warning", [1])]
    adding = thread_kernel(tmp_path, "asc_atomic_add(y, x[t]);", x="float", y="float")
    whole, total = np.arange(64, dtype=np.float32), np.zeros(1, np.float32)
    assert verdict(adding, whole, total) == []
    assert verdict(adding, whole / 7, total) == [("atomic_order", "warning", [1])]


def test_blocks_hand_over_through_a_fence_and_a_counter(tmp_path):
    body = """__ubuf__ int is_last; if (t == 0) { x[blockIdx.x] = blockIdx.x + 1; FENCE;
        is_last = asc_atomic_add(y, 1) == gridDim.x - 1; } asc_syncthreads();
        if (is_last && t < gridDim.x) asc_atomic_add(y + 1, x[t]);"""
    y = 0 * ints(2)
    assert (
        verdict(grid_kernel(tmp_path, body.replace("FENCE", "asc_threadfence()")), ints(9), y, cores=9, threads=32)
        == []
    )
    assert y.tolist() == [9, 45]
    for weaker in ("", "asc_threadfence_block()"):
        kernel = grid_kernel(tmp_path, body.replace("FENCE", weaker))
        assert verdict(kernel, ints(9), 0 * y, cores=9, threads=32) == [("race", "fault", [1, 3])]


def test_each_block_of_a_grid_finds_its_shared_ub_undefined(tmp_path):
    kernel = grid_kernel(tmp_path, "__ubuf__ int s; if (blockIdx.x < 64) s = 1;\nif (s) y[blockIdx.x] = 1;")
    assert verdict(kernel, ints(1), ints(65), cores=64, threads=1) == []
    assert "of block 64 depends on" in findings_of(kernel, ints(1), ints(65), cores=65, threads=1)[0].message


KERNEL = """__simt_vf__ inline void fill(__gm__ int* y) { y[blockIdx.x * 64 + threadIdx.x] = threadIdx.x + 100; }
    __simt_vf__ inline void take(__gm__ int* x, __gm__ int* y) { x[blockIdx.x * 64 + threadIdx.x] = y[threadIdx.x]; }
    __simt_vf__ inline void drain(__ubuf__ int* u, __gm__ int* y) { y[threadIdx.x] = u[threadIdx.x]; }
    __global__ void k(__gm__ int* x, __gm__ int* y) { TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, 256);
    auto u = buffer.Get<int>(); GlobalTensor<int> gx, gy; gx.SetGlobalBuffer(x); gy.SetGlobalBuffer(y); dim3 n(64);
    """
PHYSICAL = "(__ubuf__ int*)u.GetPhyAddr()"


def flag(event):
    return f"SetFlag<HardEvent::{event}>(0); WaitFlag<HardEvent::{event}>(0);"


@pytest.mark.parametrize(
    ("first", "cure", "second", "cores", "kind", "lines"),
    [
        ("asc_vf_call<fill>(n, y);", "SyncAll();", "asc_vf_call<take>(n, x, y);", 2, "race", [1, 2]),
        (
            "asc_vf_call<fill>(n, y);",
            "CrossCoreSetFlag<0, PIPE_V>(1); CrossCoreWaitFlag(1);",
            "asc_vf_call<take>(n, x, y);",
            2,
            "race",
            [1, 2],
        ),
        ("asc_vf_call<fill>(n, y);", "SyncAll();", "if (block_idx) DataCopy(u, gy, 64);", 2, "race", [6, 7, 1]),
        ("asc_vf_call<fill>(n, y);", flag("V_MTE2"), "DataCopy(u, gy, 64);", 1, "race", [6, 7, 1]),
        ("DataCopy(u, gx, 64);", flag("MTE2_V"), f"asc_vf_call<drain>(n, {PHYSICAL}, y);", 1, "race", [6, 7, 3]),
        (
            f"Duplicate(u, 0, 64); {flag('V_MTE3')} DataCopy(gy, u, 64);",
            flag("MTE3_V"),
            "asc_vf_call<fill>(n, y);",
            1,
            "race",
            [6, 7, 1],
        ),
        (
            "gy.SetValue(0, 4);",
            "DataCacheCleanAndInvalid<int, CacheLine::ENTIRE_DATA_CACHE>(gy);",
            "asc_vf_call<take>(n, x, y);",
            1,
            "missing_flush",
            [6, 7],
        ),
    ],
)
def test_threads_race_with_other_pipes_and_cores(tmp_path, first, cure, second, cores, kind, lines):
    faulty, clean = (kernel_of(tmp_path, f"{KERNEL}{first} {between}\n{second} }}") for between in ("", cure))
    assert verdict(faulty, ints(128), ints(128), cores=cores) == [(kind, "fault", lines)]
    assert verdict(clean, ints(128), ints(128), cores=cores) == []


def test_a_flag_orders_only_the_calls_and_the_cores_that_it_lies_between(tmp_path):
    text = f"""{KERNEL}int mistake = gx.GetValue(0); asc_vf_call<fill>(n, y);
        if (mistake == 1) CrossCoreSetFlag<1, PIPE_V>(1), CrossCoreWaitFlag<1>(1);
        else if (mistake == 2) CrossCoreSetFlag<0, PIPE_MTE3>(1), CrossCoreWaitFlag(1);
        else CrossCoreSetFlag<0, PIPE_V>(1), CrossCoreWaitFlag(1);
        if (mistake == 3) asc_vf_call<fill>(n, y + 1);
        asc_vf_call<take>(n, x + 64, y); }}"""
    kernel = kernel_of(tmp_path, text)
    verdicts = [verdict(kernel, np.full(320, mistake, np.int32), ints(320), cores=4) for mistake in range(4)]
    assert verdicts[0] == []
    assert all(("race", "fault", [1, 2]) in each for each in verdicts[1:])


def test_a_data_barrier_orders_scalar_stores_before_threads(tmp_path):
    text = f"{KERNEL}u.SetValue(0, 7); BARRIER;\nasc_vf_call<drain>(dim3(1), {PHYSICAL}, y); }}"
    faulty, clean = (
        kernel_of(tmp_path, text.replace("BARRIER", each)) for each in ("", "DataSyncBarrier<MemDsbT::UB>()")
    )
    assert verdict(faulty, ints(1), ints(1), auto_sync=False) == [("race", "fault", [6, 7, 3])]
    assert verdict(clean, ints(1), ints(1), auto_sync=False) == []


def test_threads_cannot_store_to_the_variables_of_the_kernel(tmp_path):
    (refusal,) = findings_of(thread_kernel(tmp_path, "total += t;", before="int total;"), ints(1), ints(1))
    assert (refusal.kind, "stores to 'total'" in refusal.message) == ("unsupported", True)


def job_findings(kernel, x, y):
    job = pm.Job(kernel, (pm.Input("x", x.shape, x.dtype), pm.Output("y", y.shape, y.dtype)))
    try:
        return [
            each
            for each in pm.run(pm.workload(lambda device: job), inputs={"x": x}).findings
            if each.severity == "fault"
        ]
    except pm.KernelError as error:
        return error.findings


def test_outputs_start_undefined(tmp_path):
    (unwritten,) = job_findings(thread_kernel(tmp_path, "if (t != 9) y[t] = 1;"), ints(64), ints(64))[:1]
    assert "1 of 64 elements of output 'y' are never written, the first at [9]" in unwritten.message
    uncleared = job_findings(thread_kernel(tmp_path, "asc_atomic_add(y + t, 1);"), ints(64), ints(64))[0]
    assert "what 'y' held before anything was stored there" in uncleared.message
    assert job_findings(thread_kernel(tmp_path, "y[t] = 0; asc_atomic_add(y + t, 1);"), ints(64), ints(64)) == []


@pytest.mark.parametrize("skipped", [0, 1])
def test_stores_too_scattered_to_list_still_cover_their_output(tmp_path, skipped):
    calls, count = 4, 1 << 20
    kernel = kernel_of(
        tmp_path,
        f"""__simt_vf__ inline void f(__gm__ int* x, __gm__ char* y, int first) {{
            for (int i = first + threadIdx.x; i < first + {count // calls}; i += 64) if (i >= {skipped}) y[x[i]] = 1;
        }}
        __global__ __aicore__ void k(__gm__ int* x, __gm__ char* y) {{
            for (int first = 0; first < {count}; first += {count // calls}) asc_vf_call<f>(dim3(64), x, y, first);
        }}""",
    )
    x = np.random.default_rng(2).permutation(ints(count))
    messages = [each.message for each in job_findings(kernel, x, np.zeros(count, np.int8)) if each.severity == "fault"]
    assert [
        f"1 of 1,048,576 elements of output 'y' are never written, the first at [{x[0]}]" in m for m in messages
    ] == [True] * skipped


def test_launch_bounds_and_the_data_cache(tmp_path):
    assert verdict(thread_kernel(tmp_path, "", threads=257, bound=256), ints(1), ints(1)) == [
        ("launch_limit", "fault", [100])
    ]
    text = """__simt_vf__ inline void f(__gm__ int* y) { y[threadIdx.x] = 1; }
        __global__ __aicore__ void k(__gm__ int* y, int bytes) { TPipe pipe; TBuf<> all; pipe.InitBuffer(all, bytes);
        Duplicate(all.Get<int>(), 0, bytes / 4);
        asc_vf_call<f>(dim3(8), y); }"""
    assert verdict(kernel := kernel_of(tmp_path, text), ints(8), 216 * 1024) == []
    assert verdict(kernel, ints(8), 217 * 1024) == [("ub_overflow", "fault", [3, 4])]


@pytest.mark.parametrize(
    ("in_threads", "in_kernel", "words"),
    [
        ("PipeBarrier<PIPE_V>();", "", "only the scalar unit can make"),
        ("", "asc_syncthreads();", "a barrier of threads outside a SIMT function"),
        ("", "*y = threadIdx.x;", "threadIdx outside a SIMT function"),
    ],
)
def test_calls_in_the_wrong_place_are_refused(tmp_path, in_threads, in_kernel, words):
    with pytest.raises(pm.KernelError, match=words):
        kernel_of(
            tmp_path,
            f"""__simt_vf__ inline void f() {{ {in_threads} }}
            __global__ __aicore__ void k(__gm__ int* y) {{ asc_vf_call<f>(dim3(1)); {in_kernel} }}""",
        )
