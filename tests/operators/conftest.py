import shutil
from pathlib import Path

import pytest

LIBRARY = Path(__file__).parent / "library"


@pytest.fixture(autouse=True)
def no_sources_from_environment(monkeypatch):
    monkeypatch.delenv("PERFMODEL_SOURCES", raising=False)


@pytest.fixture
def library():
    return LIBRARY


@pytest.fixture
def edited(tmp_path):
    """Copies the library, makes one edit in it, and returns the folder of the operator that was edited."""

    def edit(file, old, new):
        if not (copy := tmp_path / "library").exists():
            shutil.copytree(LIBRARY, copy)
        text = (copy / file).read_text()
        assert old in text
        (copy / file).write_text(text.replace(old, new))
        return copy.joinpath(*Path(file).parts[:2])

    return edit
