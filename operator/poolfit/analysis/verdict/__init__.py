"""Whether a pod gets a node, in the whole cluster. Every command and the operator ask this."""
