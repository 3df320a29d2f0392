"""How large must a tile be? An add of two arrays, on a quarter of the chip and on all of it."""

import sys
from pathlib import Path

import perfmodel as pm

TILES = [128 << power for power in range(8)]

table = pm.sweep("binary", count=1 << 21, cores=[16, 64], tile=TILES)
print(table[["cores", "tile", "task_us", "bound", "ub_kib", "error_kind"]].round(2).to_string(index=False))
print()

margin = pm.load_device().accuracy.kernel_error
for cores, points in table[table.error.isna()].groupby("cores"):
    best, smallest = points.task_us.min(), points.iloc[0]
    enough = points[points.task_us <= best * (1 + margin)].iloc[0]
    print(
        f"On {cores} cores, a tile of {enough.tile} elements is the smallest that ties with the best, and one of "
        f"{smallest.tile} takes {smallest.task_us / best:.1f} times as long."
    )

figure = pm.plots.sweep_curves(table, "tile", by="cores")
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "tile_size.png"))
