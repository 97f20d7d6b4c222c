# Generated from operator/poolfit/api by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.poolfit.dev
spec:
  group: poolfit.dev
  scope: Cluster
  names:
    kind: NodePool
    plural: nodepools
    shortNames:
    - pf
    listKind: NodePoolList
    singular: nodepool
    categories:
    - poolfit
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      priority: 0
    - name: MinValues
      type: string
      jsonPath: .status.conditions[?(@.type=="MinValuesSatisfied")].status
      priority: 0
    - name: Types
      type: integer
      jsonPath: .status.instanceTypes.matching
      priority: 0
    - name: Usable
      type: integer
      jsonPath: .status.instanceTypes.usable
      priority: 0
    - name: Nodes
      type: integer
      jsonPath: .status.usage.nodes
      priority: 0
    - name: Daemon-CPU
      type: string
      jsonPath: .status.daemonSetOverhead.max.cpu
      priority: 0
    - name: Daemon-Memory
      type: string
      jsonPath: .status.daemonSetOverhead.max.memory
      priority: 0
    - name: Free-CPU
      type: string
      jsonPath: .status.usage.free.cpu
      priority: 1
    - name: Free-Memory
      type: string
      jsonPath: .status.usage.free.memory
      priority: 1
    - name: Profile
      type: string
      jsonPath: .status.resolved.profile
      priority: 1
    - name: Region
      type: string
      jsonPath: .status.resolved.region
      priority: 1
    - name: Summary
      type: string
      jsonPath: .status.summary
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A pool of nodes that poolfit reports on. It launches and evicts nothing.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The pool. The spec of a Karpenter v1 NodePool is valid here unchanged.
            properties:
              template:
                description: The pool's nodes, as in a Karpenter NodePool.
                properties:
                  metadata:
                    description: Metadata of every node of the pool.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels on every node of the pool.
                        maxProperties: 100
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: 'Only a change to it matters: Karpenter then replaces the nodes.'
                        type: object
                    type: object
                  spec:
                    description: Which nodes the pool may launch.
                    properties:
                      requirements:
                        description: Conditions on node labels, which select instance types, zones and capacity types.
                        items:
                          description: A condition on one node label. Entries with the same key must all hold.
                          properties:
                            key:
                              description: The label key, such as karpenter.k8s.aws/instance-family.
                              maxLength: 317
                              type: string
                            operator:
                              description: How the label relates to the values. NotIn and DoesNotExist also match a node without
                                the label.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - Gte
                              - Lte
                              type: string
                            values:
                              description: Label values for In and NotIn; one whole number for Gt, Lt, Gte and Lte.
                              items:
                                maxLength: 63
                                type: string
                              type: array
                            minValues:
                              maximum: 50
                              minimum: 1
                              type: integer
                              description: How many distinct values of this key the pool's usable instance types must offer,
                                from 1 to 50.
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: operator In needs at least one value
                            rule: self.operator != 'In' || (has(self.values) && size(self.values) > 0)
                          - message: minValues cannot be more than the number of values that In lists
                            rule: self.operator != 'In' || !has(self.minValues) || !has(self.values) || size(self.values)
                              >= self.minValues
                          - message: operators Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative
                            rule: '!(self.operator in [''Gt'', ''Lt'', ''Gte'', ''Lte'']) || (has(self.values) && size(self.values)
                              == 1 && self.values[0].matches(''^[+]?[0-9]+$''))'
                        maxItems: 100
                        type: array
                      taints:
                        description: Taints on every node. A DaemonSet that does not tolerate them is no overhead here.
                        items:
                          description: A taint on every node of the pool.
                          properties:
                            key:
                              description: The taint's key.
                              type: string
                            value:
                              description: The taint's value.
                              type: string
                            effect:
                              description: NoSchedule and NoExecute keep out the DaemonSets that do not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            timeAdded:
                              type: string
                              description: Ignored.
                          required:
                          - key
                          - effect
                          type: object
                        type: array
                      startupTaints:
                        description: Taints that go away once the node is up, and so keep no DaemonSet out.
                        items:
                          description: A taint on every node of the pool.
                          properties:
                            key:
                              description: The taint's key.
                              type: string
                            value:
                              description: The taint's value.
                              type: string
                            effect:
                              description: NoSchedule and NoExecute keep out the DaemonSets that do not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            timeAdded:
                              type: string
                              description: Ignored.
                          required:
                          - key
                          - effect
                          type: object
                        type: array
                      nodeClassRef:
                        description: Karpenter's node class. That of EC2, EKS Auto Mode, Azure or GCP is read; spec.node overrides
                          it.
                        properties:
                          group:
                            description: API group of the node class.
                            type: string
                          kind:
                            description: Kind of the node class.
                            type: string
                          name:
                            description: Name of the node class, which nodes carry as a label.
                            type: string
                        required:
                        - name
                        type: object
                      expireAfter:
                        type: string
                        description: 'Only a change to it matters: Karpenter then replaces the nodes.'
                      terminationGracePeriod:
                        type: string
                        description: With it, no pod keeps a drifted node. A change to it replaces the nodes.
                    type: object
                type: object
              karpenterNodePoolRef:
                description: The Karpenter NodePool to follow, with its node class.
                properties:
                  name:
                    description: The name of the karpenter.sh NodePool.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              limits:
                additionalProperties:
                  pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                  x-kubernetes-int-or-string: true
                description: The most capacity that the pool's nodes may add up to, by resource; `nodes` limits their number.
                type: object
              minValuesPolicy:
                description: By default that of Karpenter's controller. BestEffort lowers a violation from Error to Warning.
                enum:
                - Strict
                - BestEffort
                type: string
              nodeSelector:
                description: The Nodes that belong to the pool. By default, those labelled karpenter.sh/nodepool=<name>.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a Node must have.
                    type: object
                  matchExpressions:
                    description: Conditions that a Node's labels must meet.
                    items:
                      description: A condition on one label of a Node.
                      properties:
                        key:
                          description: The label key.
                          maxLength: 317
                          type: string
                        operator:
                          description: How the label relates to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Label values for In and NotIn.
                          items:
                            maxLength: 63
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 100
                    type: array
                type: object
              catalog:
                description: Where instance types come from.
                properties:
                  source:
                    enum:
                    - EC2
                    - Nodes
                    - InstanceCatalog
                    type: string
                    description: EC2 (bundled), Nodes (only the types that run) or InstanceCatalog (the default for Azure
                      and GCP).
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: The InstanceCatalog's name.
                  region:
                    maxLength: 63
                    minLength: 1
                    type: string
                    description: By default that of the subnets, else of the Nodes, else of the zones required, else us-east-1.
                type: object
                x-kubernetes-validations:
                - message: a name goes with source InstanceCatalog, and with no other
                  rule: has(self.name) == (has(self.source) && self.source == 'InstanceCatalog')
              node:
                description: How a node's capacity and allocatable follow from its instance type.
                properties:
                  profile:
                    enum:
                    - AL2
                    - AL2023
                    - Bottlerocket
                    - Windows
                    - Custom
                    - AutoMode
                    - GKE
                    - GKEKarpenter
                    - AKS
                    - AKSKarpenter
                    - None
                    type: string
                    description: The image whose kubelet defaults apply. By default the node class's, AL2023 on EC2, else
                      None.
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels that nodes gain after boot. DaemonSets that select them are counted.
                    type: object
                  capacity:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: 'Replaces or adds to the capacity of every type, key by key: a larger disk, hugepages, devices.'
                    type: object
                  karpenterOverlay:
                    description: Set this if a NodeOverlay that poolfit cannot see tells Karpenter of the resources under
                      capacity.
                    type: boolean
                  instanceStorePolicy:
                    enum:
                    - RAID0
                    type: string
                    description: RAID0 puts ephemeral storage on a type's local disks, if it has any.
                  vmMemoryOverhead:
                    pattern: ^[0-9]{1,3}(\.[0-9]{1,9})?%$
                    type: string
                    description: The share of advertised memory that the node never sees. On EC2 7.5%, as in Karpenter; else
                      0%.
                  reservedENIs:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: Network interfaces that hold no pods, as with VPC CNI custom networking. 0 by default.
                  reserveMemoryFor:
                    enum:
                    - MaxPods
                    - ENILimit
                    type: string
                    description: Whether kubeReserved memory is worked out from MaxPods or ENILimit. AL2 and AL2023 use ENILimit.
                  kubelet:
                    description: Kubelet settings, as in Karpenter's EC2NodeClass.
                    properties:
                      maxPods:
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                        description: The most pods on a node. By default, as many as its network interfaces have addresses
                          for.
                      podsPerCore:
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                        description: The most pods per vCPU; 0 sets no limit.
                      kubeReserved:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: 'Reserved for Kubernetes: cpu, memory, ephemeral-storage, pid. Keys left out keep their
                          defaults.'
                        type: object
                      systemReserved:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: 'Reserved for the operating system: cpu, memory, ephemeral-storage, pid. Nothing by default.'
                        type: object
                      evictionHard:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        description: Amounts or percentages. Only memory.available (100Mi) and nodefs.available (10%) lower
                          allocatable.
                        type: object
                      evictionSoft:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        description: 'Ignored: soft thresholds do not lower allocatable.'
                        type: object
                      evictionSoftGracePeriod:
                        additionalProperties:
                          type: string
                        description: Ignored.
                        type: object
                      evictionMaxPodGracePeriod:
                        type: integer
                        description: Ignored.
                      imageGCHighThresholdPercent:
                        type: integer
                        description: Ignored.
                      imageGCLowThresholdPercent:
                        type: integer
                        description: Ignored.
                      cpuCFSQuota:
                        type: boolean
                        description: Ignored.
                      clusterDNS:
                        description: Ignored.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              weight:
                maximum: 100
                minimum: 1
                type: integer
                description: Karpenter's priority among pools, from 1 to 100. It orders them in `poolfit explain`.
              disruption:
                x-kubernetes-preserve-unknown-fields: true
                description: As in Karpenter. It decides which Nodes are consolidated or replaced.
                type: object
              replicas:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: 'Makes the pool static, as in Karpenter: no node is launched in it for a pod.'
            type: object
            x-kubernetes-validations:
            - message: template and karpenterNodePoolRef exclude each other; to take a generated pool over, replace it
              rule: '!(has(self.template) && has(self.karpenterNodePoolRef))'
            - message: needs a template, a karpenterNodePoolRef, or a nodeSelector with catalog.source Nodes
              rule: has(self.template) || has(self.karpenterNodePoolRef) || (has(self.nodeSelector) && has(self.catalog) &&
                has(self.catalog.source) && self.catalog.source != 'EC2')
          status:
            description: What fits on the pool's nodes. A pool whose spec is invalid has only its summary and conditions.
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes; -1 until the operator has seen the pool.
              summary:
                description: The verdict in a few words.
                type: string
              brief:
                items:
                  type: string
                type: array
                description: The conditions and the worst findings, for the top of `kubectl describe`. Not in `poolfit report`.
              conditions:
                description: Ready says that the status is complete; a finding never turns it False.
                items:
                  description: One verdict on the pool.
                  properties:
                    type:
                      description: Ready, MinValuesSatisfied, DaemonSetsFit or PredictionAccurate; also Stale, while that
                        is so.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that was judged.
                    lastTransitionTime:
                      type: string
                      description: When the status last changed.
                      format: date-time
                  type: object
                  required:
                  - type
                  - status
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              resolved:
                description: The settings in force, with defaults filled in.
                properties:
                  profile:
                    description: The node image whose rules give the reservations.
                    type: string
                  catalog:
                    description: Where the instance types came from.
                    type: string
                  region:
                    type: string
                    description: The region whose zones were counted.
                  kubernetesVersion:
                    description: The cluster's minor version.
                    type: string
                type: object
              settings:
                items:
                  description: A value that shapes the pool's nodes.
                  properties:
                    name:
                      description: A setting of the node, such as kubeReserved.memory, or a variable of Karpenter or of the
                        CNI.
                      type: string
                    value:
                      description: What is in force.
                      type: string
                    source:
                      description: The node class, its user data, spec.node, a flag, or the object that gave it.
                      type: string
                  type: object
                type: array
                description: Each node setting that is not left to the image's default, and where it comes from.
              instanceTypes:
                description: How many instance types the pool has.
                properties:
                  matching:
                    description: Types that meet the requirements and are offered in an allowed zone and capacity type.
                    type: integer
                  usable:
                    description: Matching types on which the DaemonSets fit and leave cpu, memory and a pod slot.
                    type: integer
                type: object
              capacity:
                description: One row for each instance type that runs or that a finding names. The running types come first.
                items:
                  description: An empty node of one instance type.
                  properties:
                    instanceType:
                      description: The type's name.
                      type: string
                    source:
                      description: 'Modelled from the catalog and the profile, or Observed: the lowest among the pool''s current
                        Nodes.'
                      type: string
                    advertised:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      type: object
                      description: The memory that the cloud advertises, of which the node sees less.
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What the node has.
                      type: object
                    allocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: Capacity less the kubelet's reservations.
                      type: object
                    expectedAllocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      type: object
                      description: The best estimate of a real node, where allocatable keeps Karpenter's flat share of memory.
                    expectedFrom:
                      type: string
                      description: 'What that rests on: Observed, the name of an observed sibling, Fit, or else Modelled.'
                    daemonSetOverhead:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: 'What DaemonSets take: per resource, the most on any node that the pool could launch with
                        this type.'
                      type: object
                    available:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: 'Allocatable less the overhead: the room for workloads. Negative where the DaemonSets do
                        not fit.'
                      type: object
                    usable:
                      description: Whether, on some node of this type, the DaemonSets fit and leave cpu, memory and a pod
                        slot.
                      type: boolean
                    drift:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      type: object
                      description: Observed minus modelled allocatable.
                    karpenterAllocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      type: object
                      description: What Karpenter assumes before it has seen a node of this type. For EC2 types only.
                    karpenterDaemonSetOverhead:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      type: object
                      description: What Karpenter sets aside for DaemonSets. For pools that it launches only.
                    podAddresses:
                      type: integer
                      description: How many pods the CNI can address, where the input shows its settings.
                    hourlyPrice:
                      description: 'US dollars an hour, as decimal strings: the lowest among the pool''s zones.'
                      properties:
                        onDemand:
                          type: string
                          description: The on-demand price.
                        spot:
                          type: string
                          description: The spot price.
                        source:
                          description: Listed in the bundled prices, Estimated from those, Imported in a catalog, or from
                            Karpenter.
                          type: string
                        spotSource:
                          type: string
                          description: That of the spot price, where it is another.
                        interruptionRate:
                          type: string
                          description: The share of spot instances that was taken back in a month, as of May 2024.
                        overlay:
                          type: string
                          description: The NodeOverlay that has changed the prices.
                      type: object
                    daemonSets:
                      items:
                        type: string
                      type: array
                      description: The DaemonSets that can land on this type, as namespace/name. Only `poolfit report` lists
                        them.
                  type: object
                type: array
              daemonSetOverhead:
                description: What DaemonSets take from each node.
                properties:
                  min:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Per resource, the least among the matching types.
                    type: object
                  max:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Per resource, the most among the matching types.
                    type: object
                  exact:
                    description: False if DaemonSets combine in too many ways to try them all; the figures are then upper
                      bounds.
                    type: boolean
                  daemonSets:
                    description: The DaemonSets that are counted.
                    items:
                      description: A DaemonSet or static pod that runs on nodes of the pool.
                      properties:
                        namespace:
                          description: The DaemonSet's namespace.
                          type: string
                        name:
                          description: The DaemonSet's name.
                          type: string
                        requests:
                          additionalProperties:
                            pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                            x-kubernetes-int-or-string: true
                          description: What each of its pods takes from a node; the most, where that differs by type.
                          type: object
                        source:
                          description: 'Pod: its live pods of the current template. Template: the pod template, after admission.'
                          type: string
                        static:
                          type: boolean
                          description: True for a static pod, which no DaemonSet owns.
                        instanceTypes:
                          description: How many matching types it can land on.
                          type: integer
                      type: object
                    type: array
                type: object
              minValues:
                description: One row per key that has minValues.
                items:
                  description: The minValues verdict for one label key.
                  properties:
                    key:
                      description: The label key.
                      type: string
                    required:
                      description: The largest minValues given for the key.
                      type: integer
                    available:
                      description: Distinct values of the key among the pool's usable types.
                      type: integer
                    satisfied:
                      description: Whether available is at least required.
                      type: boolean
                    karpenterAvailable:
                      description: Karpenter's own count for an empty pod, which includes values that the pool does not allow.
                      type: integer
                    policy:
                      description: Strict or BestEffort.
                      type: string
                    values:
                      description: The available values.
                      items:
                        type: string
                      type: array
                    largestPods:
                      items:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      type: array
                      description: 'The largest requests that keep enough values: the pod with the most cpu, and with the
                        most memory.'
                    cheapestNeeded:
                      type: integer
                      description: How many types it takes, cheapest first, to reach enough values. A launch keeps 60.
                  type: object
                type: array
              limits:
                description: What the pool can still launch within its limits. usage.remainingLimits has the amounts.
                properties:
                  typesDropped:
                    description: Usable types of which one more node would exceed a limit.
                    type: integer
                  smallestType:
                    description: The smallest type that still fits under the limits, or else the smallest usable one.
                    type: string
                  nodesLeft:
                    type: integer
                    description: How many more nodes of that type fit; absent if no limit applies to it.
                  stranded:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: What would then be left of the limits, and of no use.
                    type: object
                type: object
              spot:
                description: What a pool that names spot can launch as spot, for the workload that has the fewest choices.
                properties:
                  instanceTypes:
                    description: Those that hold it beside the DaemonSets.
                    type: integer
                  pairs:
                    description: Of such a type and a zone. Each runs short by itself.
                    type: integer
                  pairsByInterruptionRate:
                    additionalProperties:
                      type: integer
                    description: By the share of nodes interrupted in a month, where the prices give it.
                    type: object
                  workload:
                    type: string
                    description: Absent where every usable type holds every workload.
                  mostInstanceTypes:
                    description: For the workload that has the most.
                    type: integer
                type: object
              usage:
                description: The pool's Nodes and the Pods on them, summed.
                properties:
                  nodes:
                    description: How many Nodes belong to the pool.
                    type: integer
                  capacity:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The capacity that they report.
                    type: object
                  allocatable:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The allocatable that they report.
                    type: object
                  daemonRequests:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Requests of DaemonSet pods and static pods.
                    type: object
                  workloadRequests:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Requests of all other pods that have not finished.
                    type: object
                  free:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable less both kinds of requests, on the Nodes that are Ready or starting.
                    type: object
                  notReady:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    type: object
                    description: The same on the Nodes that are not Ready.
                  stranded:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    type: object
                    description: What is free on the Nodes that have room for none of the pool's workload pods.
                  remainingLimits:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: spec.limits minus the capacity of the Nodes that are not being deleted.
                    type: object
                type: object
              cost:
                description: What the pool's Nodes cost, in US dollars an hour, as decimal strings.
                properties:
                  hourly:
                    description: All of them, without disks and traffic.
                    type: string
                  daemonSets:
                    description: The part that DaemonSet pods and static pods request.
                    type: string
                  free:
                    description: The part that no pod requests, on the Nodes that are Ready or starting.
                    type: string
                  notReady:
                    type: string
                    description: The same on the Nodes that are not Ready.
                  held:
                    additionalProperties:
                      type: string
                    type: object
                    description: By cause, the Nodes that stay though they are not known to be needed. `poolfit nodes` lists
                      them.
                  unpricedNodes:
                    type: integer
                    description: How many Nodes are left out, because their type has no price.
                  priceSources:
                    description: Where the prices of its Nodes and types come from, as in hourlyPrice.
                    items:
                      type: string
                    type: array
                  pricesAsOf:
                    type: string
                    description: The day of the oldest of those prices; absent if that is not known.
                type: object
              nodeTemplates:
                items:
                  description: What a node group's Nodes of one type have in common.
                  properties:
                    labels:
                      additionalProperties:
                        type: string
                      description: Without the hostname and the zone.
                      type: object
                    zones:
                      description: Those in which the type has been seen.
                      items:
                        type: string
                      type: array
                    taints:
                      description: Those that last.
                      items:
                        description: A taint on every node of the pool.
                        properties:
                          key:
                            description: The taint's key.
                            type: string
                          value:
                            description: The taint's value.
                            type: string
                          effect:
                            description: NoSchedule and NoExecute keep out the DaemonSets that do not tolerate the taint.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          timeAdded:
                            type: string
                            description: Ignored.
                        type: object
                      type: array
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The lowest that a Node reports.
                      type: object
                    allocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The lowest that a Node reports.
                      type: object
                  type: object
                type: array
                description: Saved descriptions of a node group's Nodes, which are used while it is scaled to zero.
              findings:
                description: The most severe first. A healthy pool has no Error and no Warning.
                items:
                  description: Something that is wrong with the pool, or worth knowing about its figures.
                  properties:
                    code:
                      description: The kind of finding, such as MinValuesUnsatisfied.
                      type: string
                    severity:
                      description: 'Error: the pool cannot do what its spec asks. Warning: it is at risk. Info: no alarm.'
                      enum:
                      - Error
                      - Warning
                      - Info
                      type: string
                    subject:
                      description: The object concerned, as Kind/name or Kind/namespace/name.
                      type: string
                    key:
                      type: string
                      description: The label key concerned, where there is one.
                    cause:
                      type: string
                      description: For a finding on a workload, why it gets no node, such as Limits.
                    message:
                      description: The cause, the numbers and a remedy.
                      type: string
                    remedy:
                      type: string
                      description: The least invasive change that was tried and clears it. `poolfit fix` gives it as a patch.
                    acknowledged:
                      type: string
                      description: The reason with which the pool acknowledges it, which has made it an Info.
                  type: object
                type: array
              omitted:
                description: How many entries were left out to keep the status small. `poolfit report` prints them all.
                properties:
                  capacity:
                    description: Rows of capacity.
                    type: integer
                  findings:
                    description: Findings, the least severe first.
                    type: integer
                  daemonSets:
                    description: Rows of daemonSetOverhead.daemonSets.
                    type: integer
                  values:
                    description: Entries of the values lists under minValues.
                    type: integer
                  settings:
                    type: integer
                    description: Entries of settings.
                type: object
            type: object
            default:
              observedGeneration: -1
