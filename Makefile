PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.12

.PHONY: install demo test lint check constraints

install: .venv/.installed

# pip compiles every package but an editable one, hence compileall.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,gis,networks,photos]'
	$(BIN)/python -m compileall -q firesift/*/ firesift/*.py
	touch $@

demo: install
	$(BIN)/firesift demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Lint, and the tests that need no outside data, program or server.
QUICK := tests/core tests/features tests/fires tests/alerts/test_news.py tests/connectors/firms \
	tests/alerts/test_messages.py tests/flows/scoring tests/flows/test_extending.py tests/storage/test_geojson.py

check: lint
	$(BIN)/pytest --numprocesses 2 -m "not real_data" $(QUICK)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) check --error-on-warnings

# Pin what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
