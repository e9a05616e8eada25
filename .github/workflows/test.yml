name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu  # torch without several GB of CUDA

jobs:
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: make test

  jazzy:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: ros:jazzy
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the ROS dependencies
        run: |
          apt-get update
          rosdep update
          rosdep install --from-paths . --ignore-src --skip-keys rviz2 -y
      - name: Build with colcon, then test, the launch files and the real Nav2 included
        run: |
          source /opt/ros/jazzy/setup.bash
          make setup
          .venv/bin/python -m colcon build --symlink-install
          source install/setup.bash
          ros2 pkg prefix nav2_bringup  # or else its tests would skip
          make test
