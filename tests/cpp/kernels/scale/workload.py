from pathlib import Path

import perfmodel as pm
from perfmodel import ascendc as ac

kernel = pm.load_source(Path(__file__).parent / "op_kernel/scale.cpp", defines={"DTYPE_X": "float"})


@pm.workload
def scale(device: pm.Device, per_core: pm.Count = 65536, tile: pm.Count = 8192) -> pm.Job:
    count = per_core * device.chip.cores
    x, y = pm.Input("x", (count,), ac.float32), pm.Output("y", (count,), ac.float32)
    tiling = {"perCore": per_core, "tile": tile, "factor": 0.5}
    return pm.Job(kernel, (x, y, None, tiling), cores=device.chip.cores, tiling_key=1, reference=lambda x: x * 0.5)
