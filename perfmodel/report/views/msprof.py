"""The three CSV files of `msprof op`. Figures of the cube core, and those that are not modelled, are `NA`."""

from __future__ import annotations

from perfmodel.report.analysis.counters import counters_of
from perfmodel.report.run_report import RunReport
from perfmodel.report.views.folder import csv_text

_CORE = "block_id sub_block_id aic_time(us) aic_total_cycles "
_PIPE_UTILIZATION = _CORE + (
    "aic_cube_time(us) aic_cube_ratio aic_scalar_time(us) aic_scalar_ratio aic_mte1_time(us) aic_mte1_ratio "
    "aic_mte1_active_bw(GB/s) aic_mte2_time(us) aic_mte2_ratio aic_mte2_active_bw(GB/s) aic_mte3_time(us) "
    "aic_mte3_ratio aic_mte3_active_bw(GB/s) aic_fixpipe_time(us) aic_fixpipe_ratio aic_fixpipe_active_bw(GB/s) "
    "aic_icache_miss_rate aiv_time(us) aiv_total_cycles aiv_vec_time(us) aiv_vec_ratio aiv_scalar_time(us) "
    "aiv_scalar_ratio aiv_mte2_time(us) aiv_mte2_ratio aiv_mte2_active_bw(GB/s) aiv_mte3_time(us) aiv_mte3_ratio "
    "aiv_mte3_active_bw(GB/s) aiv_icache_miss_rate"
)
_MEMORY = _CORE + (
    "aic_l1_read_bw(GB/s) aic_l1_write_bw(GB/s) aic_main_mem_read_bw(GB/s) aic_main_mem_write_bw(GB/s) "
    "aic_mte1_instructions aic_mte1_ratio aic_mte2_instructions aic_mte2_ratio aic_mte3_instructions aic_mte3_ratio "
    "aiv_time(us) aiv_total_cycles aiv_ub_to_gm_bw(GB/s) aiv_gm_to_ub_bw(GB/s) aiv_main_mem_read_bw(GB/s) "
    "aiv_main_mem_write_bw(GB/s) aiv_mte2_instructions aiv_mte2_ratio aiv_mte3_instructions aiv_mte3_ratio "
    "read_main_memory_datas(KB) write_main_memory_datas(KB) GM_to_L1_datas(KB) GM_to_L1_bw_usage_rate(%) "
    "L0C_to_L1_datas(KB) L0C_to_L1_bw_usage_rate(%) L0C_to_GM_datas(KB) L0C_to_GM_bw_usage_rate(%) "
    "GM_to_UB_datas(KB) GM_to_UB_bw_usage_rate(%) UB_to_GM_datas(KB) UB_to_GM_bw_usage_rate(%)"
)
BASIC_INFO = "OpBasicInfo.csv"
BY_CORE = {"PipeUtilization.csv": _PIPE_UTILIZATION, "Memory.csv": _MEMORY}


def msprof_files(run: RunReport) -> dict[str, str]:
    clock = round(run.device.chip.clock_mhz)
    basics = {
        "Op Name": run.name,
        "Op Type": "vector",
        "Task Duration(us)": run.task_us,
        "Block Dim": run.cores,
        "Mix Block Dim": None,
        "Device Id": 0,
        "Pid": None,
        "Current Freq": clock,
        "Rated Freq": clock,
    }
    files = {BASIC_INFO: csv_text(basics, [map(_cell, basics.values())])}
    rows = [{**row, "sub_block_id": "vector0"} for row in counters_of(run.timeline)]
    for name, header in BY_CORE.items():
        files[name] = csv_text(header.split(), ([_cell(row.get(key)) for key in header.split()] for row in rows))
    return files


def _cell(value: object) -> object:
    return "NA" if value is None else f"{value:.6f}" if isinstance(value, float) else value
