"""Q networks, and their learners."""
