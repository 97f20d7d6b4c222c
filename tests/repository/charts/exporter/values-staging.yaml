memory: 32Mi
