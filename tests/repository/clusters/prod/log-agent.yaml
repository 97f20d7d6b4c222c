apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: monitoring
spec:
  template:
    spec:
      containers:
        - name: agent
          resources:
            requests: {memory: 512Mi}
