"""The `poolfit` command. kopf, the Kubernetes client and Jinja are imported only when they are needed."""
