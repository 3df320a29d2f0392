"""Is a Level 0 call (mask, repeats and strides) faster than the Level 2 call (a count)? An f32 add, both ways."""

import sys
from pathlib import Path

import pandas as pd

import perfmodel as pm

FORMS = ["level2", "level0", "bit_mask", "counter"]
COUNTS = [64, 256, 1024, 4096, 8192]


def vector_cycles(form, count):
    """Of one call, alone on one core."""
    events = pm.run("binary", form=form, count=count, tile=count, cores=1, data=False).events
    return (events.end - events.start)[events["pipe"] == "V"].sum()


calls = pd.DataFrame({form: [vector_cycles(form, count) for count in COUNTS] for form in FORMS}, COUNTS)
whole = pm.sweep("binary", form=FORMS, count=1 << 24).set_index("form")
print("Vector cycles of one call", calls.rename_axis("count").round().astype(int).to_string(), sep="\n")
print("\nA whole kernel of 16 M elements", whole[["task_us", "bound"]].round(2).to_string(), sep="\n")

per_call = calls.level0.iloc[-1] / calls.level2.iloc[-1]
print(
    f"\nAt {COUNTS[-1]} elements, Level 0 takes {per_call:.2f} times the vector cycles of Level 2. The whole kernel, "
    f"bound by {whole.bound['level0']}, takes {whole.task_us['level0'] / whole.task_us['level2']:.2f} times as long."
)

figure = pm.plots.figure(10, 3.6)
left, right = figure.subplots(1, 2, width_ratios=[3, 2])
calls.plot.bar(ax=left, rot=0, xlabel="elements", ylabel="vector cycles", title="One call")
colours = [bars[0].get_facecolor() for bars in left.containers]
whole.task_us.plot.bar(ax=right, rot=0, xlabel="", ylabel="task time (µs)", title="A whole kernel", color=colours)
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "level0_and_level2.png"))
