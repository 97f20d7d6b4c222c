"""Instance types, their offerings, and the size of a node of each. Nothing here knows a cloud."""
