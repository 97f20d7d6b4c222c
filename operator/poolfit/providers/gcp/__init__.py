"""GCP: the node pools of GKE."""
