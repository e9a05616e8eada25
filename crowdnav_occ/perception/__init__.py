"""Lidar returns to grids and tracks."""
