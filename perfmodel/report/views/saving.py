"""The files of a run's folder."""

from __future__ import annotations

import json
import os
from pathlib import Path

from perfmodel.report.run_report import RunReport
from perfmodel.report.views.folder import Folder
from perfmodel.report.views.msprof import BASIC_INFO, BY_CORE, msprof_files
from perfmodel.report.views.trace import trace_json

RECORD, FORMAT = "run.json", 1
FILES = ("report.html", "timeline.png", "trace.json", BASIC_INFO, *BY_CORE, RECORD)


def save(run: RunReport, path: str | os.PathLike[str]) -> list[Path]:
    folder = Folder(path, FILES)
    from perfmodel.report.views import plots
    from perfmodel.report.views.report import report_html

    timeline = plots.png(plots.timeline(run))
    return folder.write(
        {
            "report.html": report_html(run, timeline),
            "timeline.png": timeline,
            "trace.json": trace_json(run.timeline),
            **msprof_files(run),
            RECORD: json.dumps({"format": FORMAT, **run.to_dict()}, indent=1),
        }
    )
