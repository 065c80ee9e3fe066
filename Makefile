PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: run test test-cuda lint benchmark

run: .venv/.run
	$(BIN)/mien serve

# The kernels are compiled first, or both test processes would write the same cache at once.
test: .venv/.dev
	$(BIN)/python -m mien.runtime.precompile
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-cuda: .venv/.dev
	$(BIN)/pytest tests/cuda tests/api/test_device.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev .peers/mediapipe/.installed
	$(BIN)/python benchmarks/side_by_side.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]' --editable clients/python
	touch $@ .venv/.run

# MediaPipe needs an older numpy and another OpenCV, so it gets an environment of its own.
.peers/mediapipe/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet mediapipe==0.10.21
	touch $@
