"""The built-in headers and the kernel language stay in step."""

import ast
import inspect
import re

import pytest

from perfmodel import ascendc as ac
from perfmodel.frontend import bindings, calls, templates
from perfmodel.frontend.context import Reader
from perfmodel.frontend.translation import Source, indexed

UNIT = indexed(Source("empty.cpp", None, (), (), None))
API = UNIT.root.names["AscendC"]


@pytest.mark.parametrize("scope", [API, API.names["Reg"]], ids=["AscendC", "Reg"])
def test_every_declared_call_fits_a_call_of_the_kernel_language(scope):
    rows = [row for entity in scope.names.values() if isinstance(entity, list) for row in entity if row.body is None]
    misfits = []
    for row in rows:
        holes = templates.placeholders(row.template or ())
        count = len(calls.signature(Reader(UNIT, row.start, scope), row, holes).parameters)
        text = bindings.python_text(row).replace("{*}", ", ".join(["x"] * count))
        code = ast.parse(re.sub(r"\{[^{}]*\}", "x", text), mode="eval").body
        if isinstance(code, ast.Call) and text.startswith(("ac.", "reg.")):
            try:
                function = eval(ast.unparse(code.func), {"ac": ac, "reg": ac.reg})
                inspect.signature(function).bind(*code.args, **{word.arg: None for word in code.keywords})
            except (AttributeError, TypeError) as error:
                misfits.append(f"{row.name}: {error}")
    assert len(rows) > 100
    assert misfits == []
