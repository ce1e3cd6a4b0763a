# Every target sets up .venv first. ARGS go to the command, as in: make ARGS="04_cross_validation --refit"
BIN := .venv/bin
READY := .venv/.installed

# The lock has wheels for these versions only. The first that is found is used, unless PYTHON names one.
VERSIONS := 3.11 3.12 3.13
PYENV_ROOT ?= $(HOME)/.pyenv
CANDIDATES = $(or $(PYTHON),python3 $(foreach v,$(VERSIONS),python$(v) $(wildcard $(PYENV_ROOT)/versions/$(v).*/bin/python)))
SUPPORTED := -c 'import sys, ensurepip; sys.exit("%d.%d" % sys.version_info[:2] not in "$(VERSIONS)".split())'
FOUND = $(shell for python in $(CANDIDATES); do "$$python" $(SUPPORTED) 2>/dev/null && echo "$$python" && break; done)
NEEDS := psybandit needs Python 3.11, 3.12 or 3.13, with its venv module
SYSTEM_PYTHON = $(or $(FOUND),$(error $(NEEDS). Install one, or name it: make PYTHON=/path/to/python))

# Two processes, each of which keeps to one core, take the test files in turn. conftest.py puts the longest first.
PYTEST := PSYBANDIT_WORKERS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest
IN_PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: run install data lint check test lab publish benchmark lock

run: $(READY)
	$(BIN)/psybandit run $(ARGS)

install: $(READY)

$(BIN)/python:
	"$(SYSTEM_PYTHON)" -m venv .venv

$(READY): requirements.lock pyproject.toml | $(BIN)/python
	@$(BIN)/python $(SUPPORTED) || { echo "$(NEEDS), and .venv has another. Remove .venv and try again." >&2; exit 1; }
	$(BIN)/python -m ensurepip > /dev/null
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	touch $@

data: $(READY)
	$(BIN)/python -c 'from psybandit import datasets; [load() for load in (*datasets.LOADERS, *datasets.OTHER_LOADERS)]'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint
	$(PYTEST) $(IN_PARALLEL) -m "not slow" $(ARGS)

# nbval compares what the notebooks print. The last step compares what that same run saved.
test: lint
	results=$$(mktemp -d) && trap 'rm -rf "$$results"' EXIT && \
	$(PYTEST) $(IN_PARALLEL) --notebook-results="$$results" -m "not after_nbval" --nbval tests notebooks/[0-9]*.ipynb && \
	$(PYTEST) --notebook-results="$$results" -m after_nbval tests/test_notebooks.py

lab: $(READY)
	JUPYTER_PATH="$(CURDIR)/.venv/share/jupyter" $(BIN)/jupyter lab $(ARGS) notebooks

publish: $(READY)
	$(BIN)/psybandit publish

benchmark: $(READY) .venv-peers/.installed
	$(BIN)/python benchmarks/run.py $(ARGS)

.venv-peers/.installed: benchmarks/peers.txt | $(READY)
	$(BIN)/python -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

# Needs uv. Pins that still fit are kept; add ARGS=--upgrade to move them.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate $(ARGS) \
		--output-file requirements.lock pyproject.toml
