"""For each kind, the little that is kept of an object, and how it is read."""
