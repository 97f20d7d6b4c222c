"""What is known of a cluster, kept small and kept current."""
