"""Fixes, each tried on a copy of the state before it is offered."""
