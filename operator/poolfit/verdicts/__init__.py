"""What the simulator finds for a workload → yes, no or unknown, and why in words."""
