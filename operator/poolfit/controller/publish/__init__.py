"""Reports → status, Events and metrics."""
