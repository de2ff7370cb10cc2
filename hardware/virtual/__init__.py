"""The virtual rig: the firmware on an emulated board, and all that surrounds it."""
