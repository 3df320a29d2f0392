"""How many cores does it take to reach the bandwidth wall? An add of two arrays, on both devices."""

import sys
from pathlib import Path

import perfmodel as pm

CORES = [1, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 36, 40, 48, 56, 64]

table = pm.sweep("binary", count=1 << 23, device=["950pr", "950dt"], cores=CORES)
print(table.pivot(index="cores", columns="device", values=["task_us", "hbm_tb_s"]).round(2).to_string(), end="\n\n")

figure = pm.plots.figure(8, 4)
axes = figure.subplots()
for name, points in table.groupby("device", sort=False):
    device = pm.load_device(name)
    wall = points[points.task_us <= points.task_us.min() * (1 + device.accuracy.kernel_error)].iloc[0]
    print(f"On the {name}, {wall.cores} cores reach {wall.hbm_tb_s:.2f} TB/s and tie with the best.")

    (curve,) = axes.plot(points.cores, points.hbm_tb_s, marker="o", label=name)
    peak = device.memory.hbm_rate * device.chip.clock_mhz / 1e6
    axes.axhline(peak, color=curve.get_color(), linestyle="--", linewidth=1, label=f"{name} peak, reading only")
    axes.annotate(f"{wall.cores} cores", (wall.cores, wall.hbm_tb_s), (4, -14), textcoords="offset points")
axes.set(xlabel="cores", ylabel="HBM bandwidth (TB/s)", ylim=(0, None), title="Core scaling of an f32 add")
axes.legend(loc="lower right", ncols=2)
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "core_scaling.png"))
