"""The learned policy, its inputs and its actions."""
