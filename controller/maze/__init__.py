"""A gridworld: its file and its task."""
