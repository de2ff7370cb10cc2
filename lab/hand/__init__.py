"""Where the hand is assembled."""
