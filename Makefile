PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed-$(or $(ROS_DISTRO),wheels)

.PHONY: setup demo test lint measure nav2-trips
.DEFAULT_GOAL := setup

setup: $(VENV)/.compiled

# Compiling the kernels here keeps the first start as quick as the later ones.
$(VENV)/.compiled: $(INSTALLED) $(shell find crowdnav_occ -name '*.py')
	$(BIN)/crowdnav-occ up --check --ros-args -p ros.lidar:=either
	$(BIN)/python -c "import crowdnav_occ as c, crowdnav_occ.sim.world as w; w.World(w.Scenario()).obey(c.Command())"
	touch $@

$(INSTALLED): setup.py tools/ros_wheels/requirements.txt $(wildcard tools/ros_wheels/*_msgs/*/*)
	@if ls $(VENV)/.installed-* 2>/dev/null | grep -qvx '$@'; then \
		echo "$(VENV) was made for another ROS set-up: remove it, or pass VENV=another/folder"; exit 1; fi
ifdef ROS_DISTRO
# A sourced ROS is used as it is, with the NumPy that its packages were built against and a setuptools for colcon.
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(BIN)/pip install torch==2.13.0 -e ".[test]" "setuptools<80" \
		"numpy<$$($(PYTHON) -c 'import numpy; print(int(numpy.__version__[0]) + 1)')"
else
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install torch==2.13.0 -e ".[test]" -r tools/ros_wheels/requirements.txt
	$(BIN)/python tools/ros_wheels/build_interfaces.py
endif
	touch $@

demo: setup
	$(BIN)/crowdnav-occ demo --out out/demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy

test: lint
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

# Latency, CPU, memory and start-up time of the nodes, then a soak with faulty messages.
measure: setup
	PYTHONPATH="test:$$PYTHONPATH" $(BIN)/python -m ros.measure $(ARGS)

nav2-trips: setup
	PYTHONPATH="test:$$PYTHONPATH" $(BIN)/python -m ros.nav2_trips $(ARGS)

# Gazebo gets an environment of its own (3 GB): it does not solve beside torch.
CROWDNAV_OCC_GAZEBO ?= .venv-gazebo
.PHONY: gazebo-check
gazebo-check: export CROWDNAV_OCC_GAZEBO := $(CROWDNAV_OCC_GAZEBO)
gazebo-check: $(CROWDNAV_OCC_GAZEBO)/bin/gz setup
	$(BIN)/crowdnav-occ evaluate --gazebo 2d --episodes 6 --require 80

$(CROWDNAV_OCC_GAZEBO)/bin/gz:
	@command -v micromamba >/dev/null || { echo "Gazebo is installed with micromamba, which was not found." \
		"Get it (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)," \
		"or set CROWDNAV_OCC_GAZEBO to a conda environment that has Gazebo (docs/gazebo.md)."; exit 1; }
	@test ! -e "$(CROWDNAV_OCC_GAZEBO)" || { echo "$(CROWDNAV_OCC_GAZEBO) has no Gazebo: remove it, or name another"; exit 1; }
	micromamba create -y -p "$(abspath $(CROWDNAV_OCC_GAZEBO))" --override-channels -c conda-forge \
		gz-sim9 gz-transport14-python gz-msgs11-python "sqlite>=3.50" python=3.11
