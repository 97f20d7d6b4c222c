"""Karpenter's disruption loop: which Nodes it takes away or replaces, and what forbids that."""
