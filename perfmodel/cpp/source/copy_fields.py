"""Values that an assignment cuts to fit a field of a copy's parameters, which the kernel language never gets to see."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from perfmodel.model.errors import Finding

_ASSIGNMENT = r"(?:\.|->)(blockCount|blockLen|(?:src|dst)(?:Stride|Gap))\s*="
_CUT_CONSTANT = re.compile(rf"^(.*?:\d+):\d+: warning: .* changes value from (\d+) to (\d+).*\n.*{_ASSIGNMENT}", re.M)


def cut_constants(warnings: str) -> list[Finding]:
    """Clang cuts constants as it compiles, so only its warnings tell of them."""
    return [
        Finding(
            "field_overflow",
            f"{field} is set to {int(given):,}, which does not fit: the device would use {kept}",
            (place,),
        )
        for place, given, kept, field in dict.fromkeys(_CUT_CONSTANT.findall(warnings))
    ]


def judged(finding: Finding, files: Mapping[str, str]) -> Finding:
    """A count that wrapped is only a warning, as it may be meant to. It is a fault if such a field cut it unasked."""
    if finding.kind != "field_overflow" or not finding.locations:
        return finding
    path, _, number = finding.locations[0].rpartition(":")
    line = "".join(files.get(path, "").split("\n")[int(number) - 1 : int(number)])
    is_unasked = re.search(_ASSIGNMENT, line) and not re.search(r"int\d+_t", line)
    return replace(finding, severity="fault") if is_unasked else finding
