"""Where the cart-pole is assembled: its problems, recipes and plots, and its owner's chores."""
