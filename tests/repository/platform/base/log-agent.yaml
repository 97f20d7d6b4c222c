apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: example.com/log-agent:1
          resources:
            requests: {cpu: 100m, memory: 256Mi}
