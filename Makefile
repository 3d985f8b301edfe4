# Each target does its own set-up. It needs Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALLED = $(VENV)/.installed

# What the tests need besides Python, and where scripts/provide.sh puts those that it gets from conda-forge.
PROGRAMS = redis-server mediamtx mosquitto ffmpeg chromium firefox geckodriver docker-compose systemd-analyze
TOOLS = $(CURDIR)/.tools
export PATH := $(PATH):$(shell printf '$(TOOLS)/%s/bin:' $(PROGRAMS))$(TOOLS)/mosquitto/sbin:/usr/sbin
WORKERS ?= 2

.PHONY: demo test test-install test-installs test-runtime lint pins

demo: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	$(BIN)/reid-pipeline demo --overwrite

test: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	for program in $(PROGRAMS); do sh scripts/provide.sh $$program || exit; done
	$(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder $(TESTS)

# Install the wheel as a user does, and run it: on the newest Python, or on every one and on the lower bounds too.
test-install: INSTALLS = -k newest_python
test-install test-installs: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	$(BIN)/python -m pytest tests/reid_pipeline/test_wheel.py -m install $(INSTALLS)

# Take the Dockerfile's steps with no Docker, and run the main job and the page from what they install.
test-runtime: $(INSTALLED)
	sh scripts/provide.sh opencv $(BIN)/python
	$(BIN)/python -m pytest tests/reid_pipeline/test_runtime.py -m install

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins that still fit pyproject.toml stay. To move them: make pins UPGRADE=--upgrade, or UPGRADE="-P av".
pins:
	test -x $(BIN)/uv || $(MAKE) $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet --no-annotate \
		--custom-compile-command "make pins" --output-file constraints.txt $(UPGRADE)
	$(BIN)/uv pip compile pyproject.toml --group runtime --excludes configs/deploy/runtime-omits.txt \
		--constraint constraints.txt --universal --python-version 3.11 --quiet --no-annotate \
		--custom-compile-command "make pins" --output-file configs/deploy/runtime.txt $(UPGRADE)

$(INSTALLED): pyproject.toml constraints.txt
	sh scripts/provide.sh venv $(PYTHON)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt -e ".[dev]"
	touch $@
