"""Whether Karpenter would take a Node away, and what forbids it."""
