"""Points from a fault to the setting that probably caused it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from perfmodel.model.errors import Finding

_CAUSED_BY_MASK_MODE = ("undefined_output", "out_of_bounds", "mismatch")
_MASK_MODE = "counter mode is still on, so a Level-0 call ignores its repeat count; call set_mask_norm first"


def with_likely_causes(findings: Sequence[Finding], warnings: Sequence[Finding]) -> list[Finding]:
    """If `warnings` tell of a mask mode left set, the faults that it can cause also name the line that set it."""
    cause = next((warning for warning in warnings if warning.kind == "mask_mode"), None)
    return [
        replace(
            finding,
            message=f"{finding.message}. Likely cause: {_MASK_MODE}",
            locations=tuple(dict.fromkeys(finding.locations + cause.locations)),
        )
        if cause and finding.kind in _CAUSED_BY_MASK_MODE
        else finding
        for finding in findings
    ]
