"""What a pool's spec means: its instance types, their prices, and its nodes' settings."""
