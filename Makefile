# Every target sets up what it needs, given Python 3.11 or later.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: install demo test lint neural

install: .venv/installed

demo: install
	$(BIN)/tarstop demo --db demo.duckdb

test: install
	$(BIN)/pytest -q -n auto

lint: neural
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright

# Through pip, which follows the machine's own choice of a PyTorch build.
neural: install
	.tools/bin/pip --python $(BIN)/python install --quiet torch==2.13.0 sentence-transformers==6.3.0 transformers==5.27.1

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.14.0

.venv/installed: .tools/bin/uv pyproject.toml uv.lock
	.tools/bin/uv sync --quiet --locked --inexact --extra embeddings --python .tools/bin/python
	touch $@
