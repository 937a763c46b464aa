VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: setup run test lint

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	@$(PYTHON) -V 2>/dev/null | grep -qF 'Python $(VERSION).' || { \
		echo "Hanying needs Python $(VERSION), and '$(PYTHON)' is missing or another version."; \
		echo "Get it from python.org, or with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)'."; \
		echo "If it goes by another name here: make $(MAKECMDGOALS) PYTHON=/path/to/python"; exit 1; } >&2
	$(BIN)/python -V 2>/dev/null | grep -qF 'Python $(VERSION).' || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[onnx,ctranslate2,dask,semantic,dev]'
	touch $@

run: setup
	$(BIN)/hanying run starter

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
