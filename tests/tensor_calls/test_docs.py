import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_table_of_calls_is_current():
    page = runpy.run_path(str(DOCS / "generate_calls.py"))["page"]()
    assert (DOCS / "calls.md").read_text(encoding="utf-8") == page, "run: python docs/generate_calls.py"


@pytest.mark.parametrize("page", ["kernel-language.md", "tensor-calls.md"])
def test_the_examples_of_the_manual_run(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    assert examples
    (script := tmp_path / "examples.py").write_text("\n".join(examples))
    runpy.run_path(str(script))
