"""Whether a pod gets a node, on an existing one or by a launch, and if not why."""
