"""Files, snapshots and a live cluster → the cluster's state, for a command that reports and exits."""
