"""Karpenter's provisioning loop: which nodes it would launch for a set of pods."""
