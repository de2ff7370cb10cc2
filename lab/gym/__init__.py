"""Others' Gymnasium environments, as Problems."""
