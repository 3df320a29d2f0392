"""What do I gain by moving from the 910B to the 950? It depends on what bounds the kernel."""

import sys
from pathlib import Path

import pandas as pd

import perfmodel as pm

DEVICES = ["910b", "950pr", "950dt"]
KERNELS = {
    "add, 4 K": ("binary", {"count": 4096}),
    "add, 16 M": ("binary", {}),
    "log, 16 M": ("log", {}),
    "log, 2 M in L2": ("log", {"count": 2**21, "l2_start": "inputs"}),
    "Level-0 divide,\n2 M in L2": ("binary", {"op": "div", "form": "level0", "count": 2**21, "l2_start": "inputs"}),
}

runs = {
    (name, device): pm.run(kernel, device=device, data=False, **parameters)
    for name, (kernel, parameters) in KERNELS.items()
    for device in DEVICES
}
table = pd.DataFrame(
    {"kernel": name, "device": device, "task_us": run.task_us, "bound": run.bound}
    for (name, device), run in runs.items()
)
print(table.replace("\n", " ", regex=True).round(2).to_string(index=False), end="\n\n")

times = table.pivot(index="kernel", columns="device", values="task_us").loc[list(KERNELS)]
gains = times[DEVICES[1:]].rdiv(times["910b"], axis=0)
for device, gain in gains.items():
    least, most = (" ".join(name.split()) for name in (gain.idxmin(), gain.idxmax()))
    print(f"The {device} is from {gain.min():.2f} ({least}) to {gain.max():.2f} times as fast as the 910b ({most}).")

figure = pm.plots.figure(8, 3.6)
axes = gains.plot.bar(ax=figure.subplots(), rot=0, xlabel="", ylabel="times as fast as the 910b")
axes.axhline(1, color="black", linewidth=0.8)
axes.margins(y=0.2)
figure.suptitle("The same tensor-level kernels on both chips")
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "two_chips.png"))
