PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed-$(or $(ROS_DISTRO),wheels)

.PHONY: setup demo test lint measure
.DEFAULT_GOAL := setup

# Compiling the kernels here keeps the first start as quick as the later ones.
setup: $(INSTALLED)
	$(BIN)/crowdnav-occ up --check

$(INSTALLED): setup.py tools/ros_wheels/requirements.txt
	@if ls $(VENV)/.installed-* 2>/dev/null | grep -qvx '$@'; then \
		echo "$(VENV) was made for another ROS set-up: remove it, or pass VENV=another/folder"; exit 1; fi
ifdef ROS_DISTRO
# A sourced ROS is used as it is, with the NumPy that its packages were built against.
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(BIN)/pip install torch==2.13.0 "numpy>=1.26,<$$($(PYTHON) -c 'import numpy; print(int(numpy.__version__[0]) + 1)')" -e ".[test]"
else
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install torch==2.13.0 -e ".[test]" -r tools/ros_wheels/requirements.txt
	$(BIN)/python tools/ros_wheels/build_interfaces.py
endif
	touch $@

demo: setup
	$(BIN)/crowdnav-occ demo --out out/demo

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: setup lint
	$(BIN)/python -m pytest

# Latency, CPU, memory and start-up time of the nodes, then a soak with faulty messages.
measure: setup
	PYTHONPATH="test:$$PYTHONPATH" $(BIN)/python -m ros.measure
