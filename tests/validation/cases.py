"""Made-up cases in the published schema."""

import json

from perfmodel.cli import main


def add_case(tile_bytes=8192, tiles=8, **changes):
    return {
        "id": "add",
        "family": "add",
        "device": "950PR",
        "span": "task",
        "measured": {"task_us": 10.0, "vec_us": 1.0},
        "dtype": "f32",
        "cores": 64,
        "tiles_per_core": tiles,
        "buffers": 2,
        "sync": "queue",
        "l2_start": "empty",
        "loads": [{"tensor": name, "bursts": 1, "burst_bytes": tile_bytes} for name in "xy"],
        "compute": [{"ub_op": "Add", "elems": tile_bytes // 4}],
        "stores": [{"tensor": "z", "bursts": 1, "burst_bytes": tile_bytes}],
    } | changes


def written(folder, cases, schema="kernel_cases/1"):
    path = folder / "cases.json"
    path.write_text(json.dumps({"schema": schema, "cases": cases}))
    return str(path)


def json_of(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)
