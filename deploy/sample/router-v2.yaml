# A change to try on cluster.json with `poolfit diff`: the router gets a new image.
apiVersion: apps/v1
kind: Deployment
metadata: {name: router, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: router}
  template:
    metadata:
      labels: {app: router}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: {app: router}
      containers:
        - name: main
          image: example.com/router:2
          resources:
            requests: {cpu: 500m, memory: 4Gi}
