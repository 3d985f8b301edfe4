# Each target does its own set-up. It needs Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALLED = $(VENV)/.installed

# Where scripts/provide.sh puts a server that it gets from conda-forge.
export PATH := $(PATH):$(CURDIR)/.tools/redis-server/bin:$(CURDIR)/.tools/mediamtx/bin:$(CURDIR)/.tools/ffmpeg/bin

.PHONY: demo test lint

demo: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	$(BIN)/reid-pipeline demo --overwrite

test: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	sh scripts/provide.sh redis-server
	sh scripts/provide.sh mediamtx
	sh scripts/provide.sh ffmpeg
	sh scripts/provide.sh chromium
	$(BIN)/python -m pytest $(TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(INSTALLED): pyproject.toml
	sh scripts/provide.sh venv $(PYTHON)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@
