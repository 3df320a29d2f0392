PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark setup

run: .venv/installed
	$(BIN)/perfmodel run hc_post tokens=4096 d=4096 --out out/hc_post

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py

setup: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q perfmodel kernels
	touch $@

.venv/installed-%: pyproject.toml | .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
