"""A hand and the object in it: their description, sensing, guard and tasks."""
