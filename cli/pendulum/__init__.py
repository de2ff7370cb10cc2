"""The commands that are for a cart-pole rig alone."""
