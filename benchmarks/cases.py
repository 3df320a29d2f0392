"""The benchmark's sections. Each yields rows."""

from __future__ import annotations

import platform
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import user_kernels
from formulas import FORMULAS
from growth import many_lengths, tuning
from measuring import (
    Row,
    command,
    environment,
    in_fresh_process,
    milliseconds,
    peak_mib,
    python,
    rows_from_fresh_process,
    versus,
)

import perfmodel as pm
from perfmodel.api.workloads.catalog import find_workload
from perfmodel.api.workloads.inputs import seeded

HERE = Path(__file__).parent
UPSTREAM = HERE.parents[1] / "shared/upstream"
"""The vendor's files are not part of the project. Without them, their rows are left out."""
HAS_ORIGINAL, ORIGINAL_ENTRY = (UPSTREAM / "hc_post_bfloat16.h").exists(), HERE / "hc_post_entry.cpp"
ELEMENTS = 1 << 24
IMPORTS = "importing NumPy and pandas", partial(python, "-c", "import numpy, pandas")


def inputs_of(name: str, **parameters: object) -> dict[str, np.ndarray]:
    workload = find_workload(name)
    job = workload.job(pm.load_device(), workload.parameters(parameters))
    return {tensor.name: seeded(tensor, 0) for tensor in job.tensors if isinstance(tensor, pm.Input)}


def against_numpy(label: str, name: str, must: float | None, aim: float | None, tiling=None, **shape: object) -> Row:
    inputs = inputs_of(name, **shape)
    work = partial(pm.run, name, inputs=inputs, verify=False, **tiling or {})
    return versus(label, work, "NumPy", partial(FORMULAS[name], *inputs.values()), must, aim)


def headline() -> Iterator[Row]:
    """hc_post at 4,096 tokens, and many small tiles"""
    for d in (4096, 7168):
        inputs = inputs_of("hc_post", d=d)
        r = "R", partial(FORMULAS["hc_post"], **inputs)
        with_data = partial(pm.run, "hc_post", inputs=inputs, verify=False)
        yield versus(f"d={d}, with data, checks and timing", with_data, *r, 0.75, 0.4)
        if HAS_ORIGINAL:
            kernel = pm.load_source(ORIGINAL_ENTRY, include_dirs=[UPSTREAM])
            yield versus(f"d={d}, the same from its C++", partial(launch_original, kernel, inputs), *r, 1, 0.5)
        yield versus(f"d={d}, timing only", partial(pm.run, "hc_post", d=d, data=False), *r, 0.35, 0.15)
    x, y = np.ones(ELEMENTS, np.float32), np.zeros(ELEMENTS, np.float32)
    tiles = partial(pm.launch, user_kernels.streamed, x, y, ELEMENTS, 256, user_kernels.double, cores=64)
    yield versus("Doubling 16 M elements in 65,536 tiles of 256", tiles, "NumPy", partial(np.multiply, x, 2), 10, 3)


def without_avx512() -> Iterator[Row]:
    """The same with `PERFMODEL_CPU=x86-64-v3`, which has AVX2 and no AVX-512"""
    if platform.machine() in ("x86_64", "AMD64"):
        with environment(PERFMODEL_CPU="x86-64-v3"):
            yield from rows_from_fresh_process(headline)


def original_tiling(d: int) -> dict[str, int]:
    """For 4,096 tokens on 64 cores, in tiles of 4,096."""
    tiling = {"usedCoreNum": 64, "frontCore": 64, "batchOneCore": 64, "batchOneCoreTail": 63, "hcParam": 4}
    return tiling | {"dParam": d, "dSplitTime": d // 4096, "dOnceDealing": 4096, "dLastDealing": d % 4096}


def launch_original(kernel, inputs: dict[str, np.ndarray]) -> np.ndarray:
    y = np.empty_like(inputs["residual"])
    pm.launch(kernel, *inputs.values(), y, original_tiling(y.shape[-1]), cores=64)
    return y


def hc_post() -> Iterator[Row]:
    """Other ways to run hc_post at d=4096"""
    inputs = inputs_of("hc_post")
    r = "R", partial(FORMULAS["hc_post"], **inputs)
    with environment(PERFMODEL_THREADS="1"):
        yield versus("On one thread", partial(pm.run, "hc_post", inputs=inputs, verify=False), *r, 2)
    yield versus("Seeding its inputs too", partial(pm.run, "hc_post", verify=False), *r, 2)
    yield versus("Seeded and verified", partial(pm.run, "hc_post"), *r, 8, 4)


def built_in() -> Iterator[Row]:
    """Built-in kernels at 16 M elements, with data, checks and timing"""
    for name in list(FORMULAS)[1:]:
        yield against_numpy(name, name, 3, 1, **({"tokens": 1024} if name == "hc_post_fused" else {}))


def awkward_shapes() -> Iterator[Row]:
    """Other shapes"""
    yield against_numpy("hc_post, 1,999 tokens, d=7168", "hc_post", None, None, tokens=1999, d=7168)
    yield against_numpy("hc_post, tile=256", "hc_post", None, None, {"tile": 256}, tokens=1024)
    yield against_numpy("hc_post, 8 tokens", "hc_post", None, None, tokens=8)
    yield against_numpy("binary, 16,777,259 elements", "binary", None, None, count=ELEMENTS + 43)
    yield against_numpy("softmax, 450,001 × 37", "softmax", None, None, rows=450_001, cols=37)
    yield against_numpy("softmax, 17 × 1,000,003", "softmax", None, None, rows=17, cols=1_000_003)
    yield against_numpy("rms_norm, 3,001 × 5,121", "rms_norm", None, None, rows=3001, cols=5121)
    yield versus(
        "softmax, seeded and verified",
        partial(pm.run, "softmax"),
        "unverified",
        partial(pm.run, "softmax", verify=False),
    )


def users_kernels() -> Iterator[Row]:
    """Users' kernels through pm.launch, on 64 cores"""
    x, y = np.ones(ELEMENTS, np.float32), np.zeros(ELEMENTS, np.float32)

    def launch(compute, tile, size=ELEMENTS):
        return partial(pm.launch, user_kernels.streamed, x, y, size, tile, compute, cores=64)

    numpy = "NumPy", partial(np.multiply, x, 2)
    yield versus("Doubling 16 M elements, tiles of 8,192", launch(user_kernels.double, 8192), *numpy)
    yield versus("Tiles of 8,192 with a get_value each", launch(user_kernels.scale_by_first, 8192), *numpy)
    for label, strides in ("Broadcasting", (1, 0)), ("Transposing", (1, 4096)):
        view = np.lib.stride_tricks.as_strided(x, (4096, 4096), np.multiply(strides, x.itemsize))
        rearrange = partial(pm.launch, user_kernels.rearranged, x, y, 4096, *strides, cores=64)
        yield versus(f"{label} to 16 M elements by N-dimensional loads", rearrange, "NumPy", view.copy)

    def python_loop():
        for index in range(65_536):
            y[index] = 2 * x[index]

    by_element = launch(user_kernels.double_by_element, 1024, 65_536)
    yield versus("65,536 get_value and set_value", by_element, "a Python loop", python_loop, rounds=2)
    functions = [launch(partial(user_kernels.polynomial, signs=signs), 1024, 65_536) for signs in range(50)]
    with tempfile.TemporaryDirectory() as folder, environment(PERFMODEL_CACHE=folder):
        first, again = (milliseconds(lambda: [function() for function in functions]) for _ in range(2))
    yield Row("50 distinct vector functions, first run", first, "run again", again)


def cpp() -> Iterator[Row]:
    """C++ kernels"""
    example = HERE.parent / "tests/cpp/kernels/scale"
    x, y = np.ones(ELEMENTS, np.float32), np.zeros(ELEMENTS, np.float32)
    kernel = pm.load_source(example / "op_kernel/scale.cpp", defines={"DTYPE_X": "float"})
    for tile in (8192, 256):
        tiling = {"perCore": ELEMENTS // 64, "tile": tile, "factor": 2.0}
        compiled = partial(pm.launch, kernel, x, y, None, tiling, cores=64, tiling_key=1)
        yield versus(f"Scaling 16 M elements, tiles of {tile:,}", compiled, "NumPy", partial(np.multiply, x, 2))
    yield versus("`perfmodel run` of that workload", command(f"run {example}/workload.py"), *IMPORTS, rounds=2)
    yield from scalar_loops()
    yield from simt_transposes()
    if HAS_ORIGINAL:
        yield from original_hc_post()


def scalar_loops() -> Iterator[Row]:
    x = np.random.default_rng(0).integers(0, 256, 1 << 20, np.int32)
    for name in ("doubling", "histogram"):
        kernel = pm.load_source(HERE / "scalar_loops.cpp", entry=name)
        run = partial(pm.launch, kernel, x, np.empty_like(x), x.size // 64, cores=64)
        each = min(milliseconds(run) for _ in range(3)) * 1e6 / x.size
        yield Row(f"A scalar loop on UB, {name}, for each element", each, must=1000, unit="ns")


def simt_transposes() -> Iterator[Row]:
    x = np.random.default_rng(0).random((1024, 1024), np.float32)
    for name in ("direct", "tiled"):
        kernel, y = pm.load_source(HERE / "simt_transposes.cpp", entry=name), np.empty_like(x)
        run = partial(pm.launch, kernel, x, y, len(x), cores=(32, 32), threads=(32, 32))
        yield Row(f"A SIMT transpose of 1 M elements, {name}", min(milliseconds(run) for _ in range(3)), must=300)
        assert np.array_equal(y, x.T)


def original_hc_post() -> Iterator[Row]:
    tiling, inputs = original_tiling(4096), inputs_of("hc_post")
    load = f"pm.load_source({str(ORIGINAL_ENTRY)!r}, include_dirs=[{str(UPSTREAM)!r}])"
    shapes = {name: (array.shape, array.dtype.name) for name, array in inputs.items()}
    setup = f"import numpy as np, ml_dtypes; inputs = {{name: np.ones(*form) for name, form in {shapes}.items()}}"
    launch = f"pm.launch({load}, *inputs.values(), np.empty_like(inputs['residual']), {tiling}, cores=64)"
    cold, cached, built_in = [], [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder, environment(PERFMODEL_CACHE=folder):
            cold.append(in_fresh_process(setup, launch))
            cached.append(in_fresh_process(setup, launch))
        built_in.append(in_fresh_process(setup, "pm.run('hc_post', inputs=inputs, verify=False)"))
    for label, times, limit in (("an empty cache", cold, 1500), ("cached", cached, 300)):
        what = f"hc_post from its C++ in a fresh process, beyond the built-in: {label}"
        yield Row(what, min(times) - min(built_in), must=limit)


def command_line() -> Iterator[Row]:
    """Whole processes"""
    yield versus("`perfmodel run hc_post tokens=8`", command("run hc_post tokens=8"), *IMPORTS, 2, 1)
    yield versus("`perfmodel run hc_post`, full size, verified", command("run hc_post"), *IMPORTS, rounds=2)
    yield versus("`perfmodel run softmax rows=8`", command("run softmax rows=8"), *IMPORTS, rounds=2)
    yield versus("`perfmodel list`", command("list"), *IMPORTS, rounds=2)


def operators() -> Iterator[Row]:
    """An operator from its folder, as whole processes"""
    with tempfile.TemporaryDirectory() as scratch, environment(PERFMODEL_CACHE=f"{scratch}/cache"):
        library = shutil.copytree(HERE.parent / "tests/operators/library", f"{scratch}/library")

        def run(operator: str, *words: str) -> float:
            return milliseconds(partial(python, "-m", "perfmodel", "run", f"{library}/math/{operator}", *words))

        yield Row("The first operator, with the set-up", run("running_total", "x=f32:4x64"))
        yield Row("A new operator, to a result", run("scale_add", "x=f32:32x7168"), must=5000)
        further = min(run("scale_add", f"x=f32:{rows}x7168") for rows in (33, 34, 35))
        yield Row("A further shape of it", further, must=1000)


def sweeps() -> Iterator[Row]:
    """A 100-point timing sweep, each way in a fresh process"""
    points = "tokens = [2 ** n for n in range(4, 14)]; tiles = range(1792, 4097, 256)"
    together = "pm.sweep('hc_post', tokens=tokens, tile=list(tiles))"
    apart = "[pm.run('hc_post', tokens=n, tile=t, data=False).bound for n in tokens for t in tiles]"
    times = [[in_fresh_process(f"import pandas; {points}", way) for way in (together, apart)] for _ in range(3)]
    swept, one_by_one = map(min, zip(*times, strict=True))
    yield Row("`pm.sweep`", swept, "one by one", one_by_one, 0.65, 0.3)


def scaling() -> Iterator[Row]:
    """Growth and memory, for hc_post"""
    for label, data in (("with data", True), ("timing only", False)):
        run = partial(pm.run, "hc_post", verify=False, data=data)
        yield versus(f"40,960 tokens, {label}", partial(run, tokens=40_960), "4,096", run, 11, rounds=2)

    def tensors_mib(tokens):
        return tokens * (9 * 4096 * 2 + 80) / 2**20

    idle = peak_mib("pm.run('hc_post', tokens=1)")
    small, large = (peak_mib(f"pm.run('hc_post', tokens={tokens})") for tokens in (4096, 40_960))
    beyond = large - tensors_mib(40_960) - idle, small - tensors_mib(4096) - idle
    yield Row("Memory beyond the tensors, 40,960 tokens", beyond[0], "4,096", beyond[1], 11, unit="MiB")
    yield Row("Peak memory, 4,096 tokens, verified", small, "the tensors", tensors_mib(4096), 2, 1.3, "MiB")
    timing_only = peak_mib("pm.run('hc_post', data=False)")
    yield Row("Peak memory, timing only", timing_only, "one token", idle, unit="MiB")
    runs = "for n in range({}): pm.run('hc_post', tokens=1 + n % 97, d=64 * (1 + n % 500)).bound"
    yield Row(
        "Peak memory after 500 runs of new shapes",
        peak_mib(runs.format(500)),
        "100",
        peak_mib(runs.format(100)),
        unit="MiB",
    )


def views() -> Iterator[Row]:
    """Explaining hc_post at 14,336 tokens (100,000 events)"""
    simulate = partial(pm.run, "hc_post", tokens=14_336, data=False)
    simulate()
    simulating = "the run", min(milliseconds(simulate) for _ in range(3))
    pm.plots.png(pm.plots.timeline(pm.run("hc_post", tokens=1, data=False)))
    for name in ("bound", "events", "critical_path", "advice"):
        yield Row(f"`run.{name}`", min(milliseconds(partial(getattr, simulate(), name)) for _ in range(2)), *simulating)
    for name in ("timeline", "bandwidth", "occupancy", "cores", "ub_map", "roofline"):
        run = simulate()
        drawing = milliseconds(lambda: pm.plots.png(getattr(pm.plots, name)(run)))  # noqa: B023
        yield Row(f"`plots.{name}`, as a PNG", drawing, must=2000)
    yield Row("A run's display in a notebook", milliseconds(simulate()._repr_html_), *simulating)
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`run.save`: report, trace and tables", milliseconds(partial(simulate().save, folder)), *simulating)


SECTIONS = [
    headline,
    without_avx512,
    hc_post,
    built_in,
    awkward_shapes,
    users_kernels,
    cpp,
    command_line,
    operators,
    sweeps,
    scaling,
    many_lengths,
    tuning,
    views,
]
