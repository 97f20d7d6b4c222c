"""Keeps the cluster's state current, by lists and watches."""
