"""A cart-pole rig: its file, its mechanics and its flaws."""
