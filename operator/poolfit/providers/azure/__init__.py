"""Azure: the agent pools of AKS."""
