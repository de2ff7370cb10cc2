"""Many trainings at once, and closer looks at a policy."""
