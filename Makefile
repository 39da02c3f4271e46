# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint bench reference

demo: .venv/base
	$(BIN)/ponder ask asia "P(tub or lung | dysp, xray != no)"
	$(BIN)/ponder marginals asia --given "dysp, xray != no"
	$(BIN)/ponder ask meningitis "P(meningitis | stiff_neck)" --explain

# The tests already use every core, and BLAS threads would only wait for one another.
test: .venv/test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/test
	$(BIN)/python tools/api_reference.py

# `make bench` runs every benchmark, and `make bench ONLY=networks` one of them.
bench: .venv/bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,test,lint]"
	@touch $@

.venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,test,bench]"
	@touch $@
