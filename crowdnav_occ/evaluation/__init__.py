"""Baselines, metrics, bag replay and reports."""
