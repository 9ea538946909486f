PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install -q -c requirements.lock

.PHONY: demo test bench check-install lock

demo: $(VENV)/.core
	$(BIN)/remend demo -o demo

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

bench: $(VENV)/.dev
	$(INSTALL) -e ".[bench]"
	$(BIN)/python benchmarks/speed

check-install:
	$(PYTHON) tests/installed.py

lock:
	uv pip compile -q pyproject.toml --extra dev --universal --upgrade --no-header --no-annotate -o requirements.lock

$(VENV)/.core: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(INSTALL) -e ".[dev]"
	touch $@
