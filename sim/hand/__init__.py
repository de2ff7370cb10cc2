"""The simulated hand."""
