PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
LOWEST := $(BIN)/uv pip install --quiet --only-binary :all: --python .peers/lowest
TEST_TOOLS := aiortc hypothesis playwright pytest pytest-xdist scikit-image
USERS_TESTS := $(addprefix tests/,api cli clients/test_python.py clients/test_types.py imaging pipeline tracking)
SHELL := bash

.PHONY: run test test-cuda lint check-bounds benchmark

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

# The tests of what users run, with the lowest version of everything that the two packages ask for.
# Left out: the OpenAPI tests, whose schemathesis needs a newer Starlette, and the released bundles, whose answers were
# recorded to a hundredth of a pixel with the pinned versions.
check-bounds: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .peers/lowest
	$(LOWEST) --resolution lowest-direct --editable '.[train]' --editable clients/python
	$(LOWEST) --constraint <($(BIN)/uv pip freeze --quiet --exclude-editable --python .peers/lowest) $(TEST_TOOLS)
	.peers/lowest/bin/python -m mien.runtime.precompile
	.peers/lowest/bin/pytest --numprocesses 2 --dist loadfile $(USERS_TESTS) --ignore tests/api/test_openapi.py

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
	$(@D)/bin/pip install --quiet mediapipe==0.10.21 av
	touch $@
