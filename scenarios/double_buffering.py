"""What does a second buffer buy? An add of two arrays, from a few cores to the whole chip."""

import sys
from pathlib import Path

import perfmodel as pm

ADD = {"count": 1 << 21, "tile": 4096}

table = pm.sweep("binary", cores=[2, 4, 8, 16, 32, 64], buffers=[1, 2], **ADD)
times, bounds = (table.pivot(index="cores", columns="buffers", values=name) for name in ("task_us", "bound"))
gain = times[1] / times[2]
report = times.set_axis(["single_us", "double_us"], axis=1).assign(
    gain=gain, single_bound=bounds[1], double_bound=bounds[2]
)
print(report.round(2).to_string())

most, least = gain.idxmax(), gain.idxmin()
print(
    f"\nA second buffer makes the add {gain[most]:.2f} times as fast on {most} cores, where one buffer is bound by "
    f"{bounds[1][most]}, and {gain[least]:.2f} times on {least}, where it is bound by {bounds[1][least]}."
)

single, double = (pm.run("binary", cores=most, buffers=buffers, data=False, **ADD) for buffers in (1, 2))
figure = pm.plots.side_by_side(single, double, labels=["one buffer", "two buffers"], start_us=0, end_us=8)
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "double_buffering.png"))
