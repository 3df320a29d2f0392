"""Where is hc_post_fused predicted to be faster than hc_post?"""

import sys
from pathlib import Path

import pandas as pd

import perfmodel as pm

SHAPES = {"tokens": [1, 2, 4, 8, 16, 32, 64, 128, 256, 1024, 4096], "device": ["950pr", "950dt"], "d": 7168}

original, fused = (pm.sweep(kernel, **SHAPES) for kernel in ("hc_post", "hc_post_fused"))
table = pd.DataFrame(
    {
        "tokens": original.tokens,
        "device": original.device,
        "original_us": original.task_us,
        "fused_us": fused.task_us,
        "speedup": original.task_us / fused.task_us,
        "fused_bound": fused.bound,
    }
)
print(table.sort_values(["device", "tokens"]).round(2).to_string(index=False))

outputs = [pm.run(kernel, tokens=8, d=7168).outputs["y"].tobytes() for kernel in ("hc_post", "hc_post_fused")]
print(f"\nAt 8 tokens the two give {'the same' if outputs[0] == outputs[1] else 'DIFFERENT'} bits.")
for device, points in table.groupby("device", sort=False):
    most, least = points.loc[points.speedup.idxmax()], points.loc[points.speedup.idxmin()]
    print(
        f"On the {device}, fused is predicted to be from {most.speedup:.2f} times as fast (tokens={most.tokens}) "
        f"down to {least.speedup:.2f} (tokens={least.tokens}, bound by {least.fused_bound})."
    )

figure = pm.plots.figure(8, 4)
axes = figure.subplots()
for device, points in table.groupby("device", sort=False):
    axes.plot(points.tokens, points.speedup, marker="o", label=device)
axes.axhline(1, color="grey", linewidth=1)
axes.set(xscale="log", xlabel="tokens", ylabel="predicted speed-up", title="hc_post_fused against hc_post, d=7168")
axes.set_xticks(SHAPES["tokens"], SHAPES["tokens"])
axes.minorticks_off()
axes.legend()
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "original_and_fused.png"))
