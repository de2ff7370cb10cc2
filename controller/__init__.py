"""The interfaces, the one control loop, and what each machine is. Imports no sibling."""
