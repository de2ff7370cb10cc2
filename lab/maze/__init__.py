"""Where the maze is assembled."""
