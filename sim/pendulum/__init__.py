"""Simulated cart-poles."""
