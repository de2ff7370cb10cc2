"""How each agent goes about a problem that has no settings of its own for it."""
