"""Is f16 twice as fast as f32 for log and expdif? It halves the bytes, but not always the vector work."""

import sys
from pathlib import Path

import pandas as pd

import perfmodel as pm

KERNELS = {
    "log": ("log", {"base": "e"}),
    "log2": ("log", {"base": 2}),
    "log10": ("log", {"base": 10}),
    "expdif": ("col_expand_expdif", {}),
}

rows = []
for name, (kernel, parameters) in KERNELS.items():
    for dtype in ("f32", "f16"):
        run = pm.run(kernel, dtype=dtype, data=False, **parameters)
        vector_us = run.pipes["aiv_vec_time(us)"].mean()
        rows.append(
            {"kernel": name, "dtype": dtype, "task_us": run.task_us, "bound": run.bound, "vector_us": vector_us}
        )
table = pd.DataFrame(rows)
print(table.round(2).to_string(index=False))

times = table.pivot(index="kernel", columns="dtype", values=["task_us", "vector_us"]).loc[list(KERNELS)]
task, vector = (times[name].f32 / times[name].f16 for name in ("task_us", "vector_us"))
print(
    f"\nOn 16 M elements, bound by {' or '.join(table.bound.unique())}, f16 is at least {task.min():.2f} times "
    f"as fast. In the vector unit alone it is from {vector.min():.2f} ({vector.idxmin()}) "
    f"to {vector.max():.2f} times as fast ({vector.idxmax()})."
)

figure = pm.plots.figure(10, 3.6)
left, right = figure.subplots(1, 2)
for axes, name, title in ((left, "task_us", "Task time"), (right, "vector_us", "Vector unit busy, on each core")):
    times[name].plot.bar(ax=axes, rot=0, xlabel="", ylabel="µs", title=title, legend=axes is left)
    axes.margins(y=0.3)
left.legend(ncols=2)
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "f16_and_f32.png"))
