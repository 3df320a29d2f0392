"""Pictures of runs and sweeps. Each function returns its matplotlib figure, which pyplot never holds."""

from perfmodel.report.views.plots.canvas import figure, png, save
from perfmodel.report.views.plots.resources import bandwidth, cores, occupancy, roofline, ub_map
from perfmodel.report.views.plots.sweeps import sweep_curves, sweep_heatmap
from perfmodel.report.views.plots.timelines import side_by_side, timeline

__all__ = [
    "bandwidth",
    "cores",
    "figure",
    "occupancy",
    "png",
    "roofline",
    "save",
    "side_by_side",
    "sweep_curves",
    "sweep_heatmap",
    "timeline",
    "ub_map",
]
