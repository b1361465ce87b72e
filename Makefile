# pyrealsense2 has no build for Python 3.15 yet. With 3.15, everything else works.
PYTHON ?= $(shell command -v python3.14 || command -v python3)
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet
# The full install compiles only the modules that are imported, so their bytecode must be cached.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-install test-isolated models lint system

demo: .venv/plain
	$(BIN)/eyeline track examples/room.mp4 --camera examples/room.json -o out/room.csv --video out/room.mp4 --overwrite

test: test-install test-isolated

test-isolated: models system .venv/tools
	tests/isolate $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The one test that needs the package index.
test-install:
	tests/check_install

# The other tests have no network, so the weights that training starts from are fetched too.
models: .venv/full
	$(BIN)/eyeline models fetch
	$(BIN)/python -c 'from eyeline.inference import registry; registry.fetch(registry.IMAGENET)'

lint: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable .
	touch $@

.venv/full: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --no-compile --editable '.[train,dev,lsl,cluster]'
	touch $@

# A real RTSP server for the tests of streams, which are skipped without one.
.venv/tools: | $(BIN)/python
	@if command -v micromamba >/dev/null; then micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge mediamtx; fi

# The simulator draws through Mesa, pyrealsense2 links libusb, and the pages are tested in Chromium.
# Without root on Debian or Ubuntu, they are left to you.
PACKAGES := libegl1 libegl-mesa0 libegl-dev libgl1 libgl-dev libgl1-mesa-dri libusb-1.0-0 chromium fonts-dejavu-core iproute2 openssl
system:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && ! dpkg -s $(PACKAGES) >/dev/null 2>&1; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(PACKAGES); \
	fi
