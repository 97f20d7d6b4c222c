memory: 64Mi
