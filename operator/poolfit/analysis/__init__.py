"""A view of the cluster → a report on each pool."""
