"""From a freshly wired rig to one that is measured and tested."""
