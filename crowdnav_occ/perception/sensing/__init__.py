"""Readings placed in the base frame, each with what it proves free."""
