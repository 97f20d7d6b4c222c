apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop
spec:
  replicas: 30
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      initContainers:
        - name: proxy
          image: example.com/proxy:1
          restartPolicy: Always
          resources:
            requests: {cpu: 100m, memory: 128Mi}
      containers:
        - name: web
          image: example.com/storefront:1
          resources:
            requests: {cpu: 400m, memory: 640Mi}
