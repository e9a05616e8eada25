"""Recordings, read without ROS."""
