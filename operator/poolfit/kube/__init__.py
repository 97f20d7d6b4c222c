"""Talking to the Kubernetes API: credentials, requests and retries."""
