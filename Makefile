PYTHON ?= python3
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
	echo torch==2.13.0 | uv pip compile -q pyproject.toml - --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock

$(VENV)/.core: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(INSTALL) torch==2.13.0 -e ".[dev]"
	touch $@
