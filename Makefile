# Every target sets up .venv first. ARGS go to the command, as in: make ARGS="04_cross_validation --refit"
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run install data test lint lab publish benchmark lock

run: $(READY)
	$(BIN)/psybandit run $(ARGS)

install: $(READY)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("psybandit needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	touch $@

data: $(READY)
	$(BIN)/python -c 'from psybandit import datasets; [load() for load in datasets.LOADERS]'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --nbval -m "not whole_run and not copied" tests notebooks/[0-9]*.ipynb
	$(BIN)/pytest -n 2 -m copied
	$(BIN)/pytest -m whole_run

lab: $(READY)
	$(BIN)/jupyter lab $(ARGS) notebooks

publish: $(READY)
	$(BIN)/psybandit publish

benchmark: $(READY) .venv-peers/.installed
	$(BIN)/python benchmarks/run.py $(ARGS)

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

# Needs uv. Pins that still fit are kept; add ARGS=--upgrade to move them.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate $(ARGS) \
		--output-file requirements.lock pyproject.toml
