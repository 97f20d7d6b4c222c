"""The size of a node of each type, and the room that its daemons leave."""
