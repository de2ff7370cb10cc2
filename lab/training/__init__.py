"""Training, whatever the agent and the machine."""
