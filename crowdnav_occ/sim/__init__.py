"""A batched 2D simulator: scenes, crowds, bases and lidars."""
