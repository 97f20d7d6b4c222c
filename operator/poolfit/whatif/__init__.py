"""A change applied to a copy of the cluster's state, and what it would do."""
