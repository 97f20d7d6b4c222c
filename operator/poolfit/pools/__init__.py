"""One pool by itself: its instance types, its nodes' size, and what DaemonSets leave of that."""
