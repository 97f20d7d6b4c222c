"""What becomes of each Node, in words."""
