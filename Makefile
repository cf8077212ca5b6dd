PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-quick lint format

demo: $(VENV)/installed
	$(BIN)/nutgraf demo

test: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# These tests need no server and download no model, once -k has deselected their S3 cases.
QUICK_TESTS := tests/test_config.py tests/test_docs.py tests/test_skip_reasons.py \
	tests/models/dates tests/models/grouping tests/models/scoring tests/models/selection \
	tests/models/text tests/sources/readers tests/storage/test_batches.py \
	tests/storage/test_parquet.py tests/storage/test_store.py

test-quick: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -k "not s3" $(QUICK_TESTS)

format: $(VENV)/installed
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
