"""The objects that rule how pods are made, ranked and evicted."""
