"""System identification: from logs of a rig to the numbers in its rig file."""
