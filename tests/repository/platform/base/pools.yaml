apiVersion: v1
kind: List
items:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata:
      name: batch
    spec:
      limits:
        cpu: ${BATCH_CPU_LIMIT}
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          taints: [{key: workload, value: batch, effect: NoSchedule}]
          requirements:
            - {key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i, r6i]}
            - {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a, eu-west-1b]}
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata:
      name: general
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c5, m5, r5], minValues: 3}
            - {key: karpenter.k8s.aws/instance-size, operator: In, values: [large]}
