"""Reading kubeconfigs by client-go's rules, which kubernetes-asyncio's loader does not follow."""
