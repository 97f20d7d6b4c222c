"""The one place where a pod is put on a node. It gives codes and numbers; `verdicts` words them."""
