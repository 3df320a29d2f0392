"""Does the 950DT's faster memory help hc_post in decode (few tokens), or only in prefill (many)?"""

import sys
from pathlib import Path

import perfmodel as pm

DECODE, PREFILL = 8, 4096

table = pm.sweep("hc_post", tokens=[1, DECODE, 32, 64, 256, 1024, PREFILL], device=["950pr", "950dt"], d=7168)
times, bounds = (table.pivot(index="tokens", columns="device", values=name) for name in ("task_us", "bound"))
gain = times["950pr"] / times["950dt"]
print(times.add_suffix("_us").join(bounds.add_suffix("_bound")).assign(gain=gain).round(2).to_string(), end="\n\n")

for phase, tokens in (("decode", DECODE), ("prefill", PREFILL)):
    print(
        f"In {phase} ({tokens} tokens) the 950dt is {gain[tokens]:.2f} times as fast as the 950pr. "
        f"It is bound by {bounds['950dt'][tokens]}, and the 950pr by {bounds['950pr'][tokens]}."
    )

figure = pm.plots.sweep_curves(table, "tokens", by="device")
pm.plots.save(figure, Path(sys.argv[1] if len(sys.argv) > 1 else "out", "decode_and_prefill.png"))
