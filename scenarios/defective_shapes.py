"""At which widths is the original hc_post wrong? The search is not told; it runs each width and looks."""

import sys
from pathlib import Path

import pandas as pd

import perfmodel as pm
from perfmodel.testing import failures

WIDTHS = [*range(1, 145), *range(4080, 4241)]

found = {
    failure.parameters["d"]: " + ".join(sorted({finding.kind for finding in failure.findings}))
    for failure in failures("hc_post", tokens=1, d=WIDTHS, allow_defects=True)
}
table = pd.DataFrame({"d": WIDTHS, "outcome": [found.get(d, "right") for d in WIDTHS]})
by_outcome = table.groupby("outcome")["d"]
examples = by_outcome.agg(lambda widths: ", ".join(map(str, widths[:8])))
print(pd.DataFrame({"widths": by_outcome.size(), "smallest": examples}).to_string())

silent = table.loc[table["outcome"].str.contains("mismatch") & ~table["outcome"].str.contains("_bounds"), "d"]
print(f"\n{len(found)} of {len(WIDTHS)} widths fail. These run to the end and are simply wrong: {silent.tolist()}")

figure = pm.plots.figure(10, 3)
for axes, part in zip(figure.subplots(1, 2, sharey=True), (table["d"] < 1000, table["d"] >= 1000), strict=True):
    for outcome, widths in table[part].groupby("outcome")["d"]:
        axes.scatter(
            widths, [outcome] * len(widths), marker="|", color="tab:green" if outcome == "right" else "tab:red"
        )
    axes.set(xlabel="d")
figure.suptitle("Outcome of the original hc_post by width")
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "defective_shapes.png"))
