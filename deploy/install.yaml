# Rendered from charts/poolfit by `make manifests`. Do not edit. Set the image before you apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: poolfit
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: poolfit/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: poolfit
  namespace: "poolfit"
  labels:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: poolfit-0.1.0
---
# Source: poolfit/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: poolfit
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: poolfit
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: poolfit-0.1.0
  name: instancecatalogs.poolfit.dev
spec:
  group: poolfit.dev
  names:
    categories:
    - poolfit
    kind: InstanceCatalog
    listKind: InstanceCatalogList
    plural: instancecatalogs
    singular: instancecatalog
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Instance types of any cloud or of bare metal, for NodePools whose
          catalog names it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The instance types.
            properties:
              instanceTypes:
                description: Each with a name of its own.
                items:
                  description: A kind of machine.
                  properties:
                    azure:
                      description: Marks an Azure size, whose memory is as advertised
                        and which gets Karpenter's labels for it.
                      properties:
                        acceleratedNetworking:
                          description: Whether it supports accelerated networking.
                          type: boolean
                        encryptionAtHost:
                          description: Whether it supports encryption at host.
                          type: boolean
                        ephemeralOSDiskGB:
                          description: The largest ephemeral OS disk, in decimal GB.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        premiumIO:
                          description: Whether it supports premium storage.
                          type: boolean
                        ultraSSDZones:
                          description: The zones in which it can have ultra disks.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 16
                          type: array
                      type: object
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What a node reports as capacity. It needs cpu and
                        memory; pods and storage default by profile.
                      type: object
                    ec2:
                      description: Marks an EC2 type, whose memory is as advertised
                        and whose pod count follows from its interfaces.
                      properties:
                        addressesPerInterface:
                          description: IPv4 addresses per network interface.
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        ena:
                          description: Whether it supports the Elastic Network Adapter.
                          type: boolean
                        enclaves:
                          description: Whether it supports Nitro Enclaves.
                          type: boolean
                        instanceStoreGB:
                          description: All local disks together, in decimal GB.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        nestedVirtualization:
                          description: Whether it supports nested virtualization.
                          type: boolean
                        networkInterfaces:
                          description: On the default network card.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        otherCards:
                          description: The interfaces of each further network card.
                            This and what follows default to the bundled type's.
                          items:
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          maxItems: 255
                          type: array
                      required:
                      - networkInterfaces
                      - addressesPerInterface
                      type: object
                    gce:
                      description: Marks a Compute Engine type, whose memory is as
                        advertised and which gets Karpenter's labels for it.
                      properties:
                        accelerators:
                          description: The kinds that are built in, such as nvidia-l4.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 64
                          type: array
                        localSSDGiB:
                          description: The size of each local SSD that comes with
                            it.
                          items:
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          maxItems: 255
                          type: array
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels on every node of the type. Unless given,
                        the os is linux and the arch amd64.
                      type: object
                    name:
                      description: The node's node.kubernetes.io/instance-type.
                      maxLength: 63
                      minLength: 1
                      type: string
                    offerings:
                      description: Where the type is sold. By default on demand and
                        in every zone; with an empty list, nowhere.
                      items:
                        description: One way to buy the type.
                        properties:
                          capacityType:
                            description: The node's karpenter.sh/capacity-type; on-demand
                              by default.
                            maxLength: 63
                            type: string
                          price:
                            description: Per hour, as a decimal string. Reports take
                              it for US dollars.
                            pattern: ^[0-9]{1,12}(\.[0-9]{1,12})?$
                            type: string
                          zone:
                            description: The node's topology.kubernetes.io/zone.
                            maxLength: 63
                            type: string
                        type: object
                      type: array
                  required:
                  - name
                  - capacity
                  type: object
                maxItems: 5000
                type: array
              pricesAsOf:
                description: The day on which the prices held, as YYYY-MM-DD.
                pattern: ^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$
                type: string
              region:
                description: The region that this catalog covers. A pool on Azure
                  or GCP uses the catalog of its own region.
                maxLength: 63
                type: string
            required:
            - instanceTypes
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
# Source: poolfit/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: poolfit
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: poolfit
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: poolfit-0.1.0
  name: nodepools.poolfit.dev
spec:
  group: poolfit.dev
  names:
    categories:
    - poolfit
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    shortNames:
    - pf
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      priority: 0
      type: string
    - jsonPath: .status.conditions[?(@.type=="MinValuesSatisfied")].status
      name: MinValues
      priority: 0
      type: string
    - jsonPath: .status.instanceTypes.matching
      name: Types
      priority: 0
      type: integer
    - jsonPath: .status.instanceTypes.usable
      name: Usable
      priority: 0
      type: integer
    - jsonPath: .status.usage.nodes
      name: Nodes
      priority: 0
      type: integer
    - jsonPath: .status.daemonSetOverhead.max.cpu
      name: Daemon-CPU
      priority: 0
      type: string
    - jsonPath: .status.daemonSetOverhead.max.memory
      name: Daemon-Memory
      priority: 0
      type: string
    - jsonPath: .status.usage.free.cpu
      name: Free-CPU
      priority: 1
      type: string
    - jsonPath: .status.usage.free.memory
      name: Free-Memory
      priority: 1
      type: string
    - jsonPath: .status.resolved.profile
      name: Profile
      priority: 1
      type: string
    - jsonPath: .status.resolved.region
      name: Region
      priority: 1
      type: string
    - jsonPath: .status.summary
      name: Summary
      priority: 0
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A pool of nodes that poolfit reports on. It launches and evicts
          nothing.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The pool. The spec of a Karpenter v1 NodePool is valid here
              unchanged.
            properties:
              catalog:
                description: Where instance types come from.
                properties:
                  name:
                    description: The InstanceCatalog's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  region:
                    description: By default that of the subnets, else of the Nodes,
                      else of the zones required, else us-east-1.
                    maxLength: 63
                    minLength: 1
                    type: string
                  source:
                    description: EC2 (bundled), Nodes (only the types that run) or
                      InstanceCatalog (the default for Azure and GCP).
                    enum:
                    - EC2
                    - Nodes
                    - InstanceCatalog
                    type: string
                type: object
                x-kubernetes-validations:
                - message: a name goes with source InstanceCatalog, and with no other
                  rule: has(self.name) == (has(self.source) && self.source == 'InstanceCatalog')
              disruption:
                description: As in Karpenter. It decides which Nodes are consolidated
                  or replaced.
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                description: The most capacity that the pool's nodes may add up to,
                  by resource; `nodes` limits their number.
                type: object
              minValuesPolicy:
                description: By default that of Karpenter's controller. BestEffort
                  lowers a violation from Error to Warning.
                enum:
                - Strict
                - BestEffort
                type: string
              node:
                description: How a node's capacity and allocatable follow from its
                  instance type.
                properties:
                  capacity:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: 'Replaces or adds to the capacity of every type,
                      key by key: a larger disk, hugepages, devices.'
                    type: object
                  instanceStorePolicy:
                    description: RAID0 puts ephemeral storage on a type's local disks,
                      if it has any.
                    enum:
                    - RAID0
                    type: string
                  karpenterOverlay:
                    description: Set this if a NodeOverlay that poolfit cannot see
                      tells Karpenter of the resources under capacity.
                    type: boolean
                  kubelet:
                    description: Kubelet settings, as in Karpenter's EC2NodeClass.
                    properties:
                      clusterDNS:
                        description: Ignored.
                        items:
                          type: string
                        type: array
                      cpuCFSQuota:
                        description: Ignored.
                        type: boolean
                      evictionHard:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        description: Amounts or percentages. Only memory.available
                          (100Mi) and nodefs.available (10%) lower allocatable.
                        type: object
                      evictionMaxPodGracePeriod:
                        description: Ignored.
                        type: integer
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
                      imageGCHighThresholdPercent:
                        description: Ignored.
                        type: integer
                      imageGCLowThresholdPercent:
                        description: Ignored.
                        type: integer
                      kubeReserved:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: 'Reserved for Kubernetes: cpu, memory, ephemeral-storage,
                          pid. Keys left out keep their defaults.'
                        type: object
                      maxPods:
                        description: The most pods on a node. By default, as many
                          as its network interfaces have addresses for.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      podsPerCore:
                        description: The most pods per vCPU; 0 sets no limit.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      systemReserved:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: 'Reserved for the operating system: cpu, memory,
                          ephemeral-storage, pid. Nothing by default.'
                        type: object
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels that nodes gain after boot. DaemonSets that
                      select them are counted.
                    type: object
                  profile:
                    description: The image whose kubelet defaults apply. By default
                      the node class's, AL2023 on EC2, else None.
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
                  reserveMemoryFor:
                    description: Whether kubeReserved memory is worked out from MaxPods
                      or ENILimit. AL2 and AL2023 use ENILimit.
                    enum:
                    - MaxPods
                    - ENILimit
                    type: string
                  reservedENIs:
                    description: Network interfaces that hold no pods, as with VPC
                      CNI custom networking. 0 by default.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  vmMemoryOverhead:
                    description: The share of advertised memory that the node never
                      sees. On EC2 7.5%, as in Karpenter; else 0%.
                    pattern: ^[0-9]{1,3}(\.[0-9]{1,9})?%$
                    type: string
                type: object
              nodeSelector:
                description: The Nodes that belong to the pool. By default, those
                  labelled karpenter.sh/nodepool=<name>.
                properties:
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
                      - message: In and NotIn need values, and Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 100
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a Node must have.
                    type: object
                type: object
              replicas:
                description: 'Makes the pool static, as in Karpenter: no node is launched
                  in it for a pod.'
                maximum: 2147483647
                minimum: 0
                type: integer
              template:
                description: The pool's nodes, as in a Karpenter NodePool.
                properties:
                  metadata:
                    description: Metadata of every node of the pool.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: 'Only a change to it matters: Karpenter then
                          replaces the nodes.'
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels on every node of the pool.
                        maxProperties: 100
                        type: object
                    type: object
                  spec:
                    description: Which nodes the pool may launch.
                    properties:
                      expireAfter:
                        description: 'Only a change to it matters: Karpenter then
                          replaces the nodes.'
                        type: string
                      nodeClassRef:
                        description: Karpenter's node class. That of EC2, EKS Auto
                          Mode, Azure or GCP is read; spec.node overrides it.
                        properties:
                          group:
                            description: API group of the node class.
                            type: string
                          kind:
                            description: Kind of the node class.
                            type: string
                          name:
                            description: Name of the node class, which nodes carry
                              as a label.
                            type: string
                        required:
                        - name
                        type: object
                      requirements:
                        description: Conditions on node labels, which select instance
                          types, zones and capacity types.
                        items:
                          description: A condition on one node label. Entries with
                            the same key must all hold.
                          properties:
                            key:
                              description: The label key, such as karpenter.k8s.aws/instance-family.
                              maxLength: 317
                              type: string
                            minValues:
                              description: How many distinct values of this key the
                                pool's usable instance types must offer, from 1 to
                                50.
                              maximum: 50
                              minimum: 1
                              type: integer
                            operator:
                              description: How the label relates to the values. NotIn
                                and DoesNotExist also match a node without the label.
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
                              description: Label values for In and NotIn; one whole
                                number for Gt, Lt, Gte and Lte.
                              items:
                                maxLength: 63
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: operator In needs at least one value
                            rule: self.operator != 'In' || (has(self.values) && size(self.values)
                              > 0)
                          - message: minValues cannot be more than the number of values
                              that In lists
                            rule: self.operator != 'In' || !has(self.minValues) ||
                              !has(self.values) || size(self.values) >= self.minValues
                          - message: operators Gt, Lt, Gte and Lte need exactly one
                              value, a whole number that is not negative
                            rule: '!(self.operator in [''Gt'', ''Lt'', ''Gte'', ''Lte''])
                              || (has(self.values) && size(self.values) == 1 && self.values[0].matches(''^[+]?[0-9]+$''))'
                        maxItems: 100
                        type: array
                      startupTaints:
                        description: Taints that go away once the node is up, and
                          so keep no DaemonSet out.
                        items:
                          description: A taint on every node of the pool.
                          properties:
                            effect:
                              description: NoSchedule and NoExecute keep out the DaemonSets
                                that do not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              type: string
                            timeAdded:
                              description: Ignored.
                              type: string
                            value:
                              description: The taint's value.
                              type: string
                          required:
                          - key
                          - effect
                          type: object
                        type: array
                      taints:
                        description: Taints on every node. A DaemonSet that does not
                          tolerate them is no overhead here.
                        items:
                          description: A taint on every node of the pool.
                          properties:
                            effect:
                              description: NoSchedule and NoExecute keep out the DaemonSets
                                that do not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              type: string
                            timeAdded:
                              description: Ignored.
                              type: string
                            value:
                              description: The taint's value.
                              type: string
                          required:
                          - key
                          - effect
                          type: object
                        type: array
                      terminationGracePeriod:
                        description: With it, no pod keeps a drifted node. A change
                          to it replaces the nodes.
                        type: string
                    type: object
                type: object
              weight:
                description: Karpenter's priority among pools, from 1 to 100. It orders
                  them in `poolfit explain`.
                maximum: 100
                minimum: 1
                type: integer
            type: object
            x-kubernetes-validations:
            - message: template and karpenterNodePoolRef exclude each other; to take
                a generated pool over, replace it
              rule: '!(has(self.template) && has(self.karpenterNodePoolRef))'
            - message: needs a template, a karpenterNodePoolRef, or a nodeSelector
                with catalog.source Nodes
              rule: has(self.template) || has(self.karpenterNodePoolRef) || (has(self.nodeSelector)
                && has(self.catalog) && has(self.catalog.source) && self.catalog.source
                != 'EC2')
          status:
            default:
              observedGeneration: -1
            description: What fits on the pool's nodes. A pool whose spec is invalid
              has only its summary and conditions.
            properties:
              brief:
                description: The conditions and the worst findings, for the top of
                  `kubectl describe`. Not in `poolfit report`.
                items:
                  type: string
                type: array
              capacity:
                description: One row for each instance type that runs or that a finding
                  names. The running types come first.
                items:
                  description: An empty node of one instance type.
                  properties:
                    advertised:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The memory that the cloud advertises, of which
                        the node sees less.
                      type: object
                    allocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: Capacity less the kubelet's reservations.
                      type: object
                    available:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: 'Allocatable less the overhead: the room for workloads.
                        Negative where the DaemonSets do not fit.'
                      type: object
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What the node has.
                      type: object
                    daemonSetOverhead:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: 'What DaemonSets take: per resource, the most on
                        any node that the pool could launch with this type.'
                      type: object
                    daemonSets:
                      description: The DaemonSets that can land on this type, as namespace/name.
                        Only `poolfit report` lists them.
                      items:
                        type: string
                      type: array
                    drift:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: Observed minus modelled allocatable.
                      type: object
                    expectedAllocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The best estimate of a real node, where allocatable
                        keeps Karpenter's flat share of memory.
                      type: object
                    expectedFrom:
                      description: 'What that rests on: Observed, the name of an observed
                        sibling, Fit, or else Modelled.'
                      type: string
                    hourlyPrice:
                      description: 'US dollars an hour, as decimal strings: the lowest
                        among the pool''s zones.'
                      properties:
                        interruptionRate:
                          description: The share of spot instances that was taken
                            back in a month, as of May 2024.
                          type: string
                        onDemand:
                          description: The on-demand price.
                          type: string
                        overlay:
                          description: The NodeOverlay that has changed the prices.
                          type: string
                        source:
                          description: Listed in the bundled prices, Estimated from
                            those, Imported in a catalog, or from Karpenter.
                          type: string
                        spot:
                          description: The spot price.
                          type: string
                        spotSource:
                          description: That of the spot price, where it is another.
                          type: string
                      type: object
                    instanceType:
                      description: The type's name.
                      type: string
                    karpenterAllocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What Karpenter assumes before it has seen a node
                        of this type. For EC2 types only.
                      type: object
                    karpenterDaemonSetOverhead:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What Karpenter sets aside for DaemonSets. For pools
                        that it launches only.
                      type: object
                    podAddresses:
                      description: How many pods the CNI can address, where the input
                        shows its settings.
                      type: integer
                    source:
                      description: 'Modelled from the catalog and the profile, or
                        Observed: the lowest among the pool''s current Nodes.'
                      type: string
                    usable:
                      description: Whether, on some node of this type, the DaemonSets
                        fit and leave cpu, memory and a pod slot.
                      type: boolean
                  type: object
                type: array
              conditions:
                description: Ready says that the status is complete; a finding never
                  turns it False.
                items:
                  description: One verdict on the pool.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that was judged.
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Ready, MinValuesSatisfied, DaemonSetsFit or PredictionAccurate;
                        also Stale, while that is so.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              cost:
                description: What the pool's Nodes cost, in US dollars an hour, as
                  decimal strings.
                properties:
                  daemonSets:
                    description: The part that DaemonSet pods and static pods request.
                    type: string
                  free:
                    description: The part that no pod requests, on the Nodes that
                      are Ready or starting.
                    type: string
                  held:
                    additionalProperties:
                      type: string
                    description: By cause, the Nodes that stay though they are not
                      known to be needed. `poolfit nodes` lists them.
                    type: object
                  hourly:
                    description: All of them, without disks and traffic.
                    type: string
                  notReady:
                    description: The same on the Nodes that are not Ready.
                    type: string
                  priceSources:
                    description: Where the prices of its Nodes and types come from,
                      as in hourlyPrice.
                    items:
                      type: string
                    type: array
                  pricesAsOf:
                    description: The day of the oldest of those prices; absent if
                      that is not known.
                    type: string
                  unpricedNodes:
                    description: How many Nodes are left out, because their type has
                      no price.
                    type: integer
                type: object
              daemonSetOverhead:
                description: What DaemonSets take from each node.
                properties:
                  daemonSets:
                    description: The DaemonSets that are counted.
                    items:
                      description: A DaemonSet or static pod that runs on nodes of
                        the pool.
                      properties:
                        instanceTypes:
                          description: How many matching types it can land on.
                          type: integer
                        name:
                          description: The DaemonSet's name.
                          type: string
                        namespace:
                          description: The DaemonSet's namespace.
                          type: string
                        requests:
                          additionalProperties:
                            pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                            x-kubernetes-int-or-string: true
                          description: What each of its pods takes from a node; the
                            most, where that differs by type.
                          type: object
                        source:
                          description: 'Pod: its live pods of the current template.
                            Template: the pod template, after admission.'
                          type: string
                        static:
                          description: True for a static pod, which no DaemonSet owns.
                          type: boolean
                      type: object
                    type: array
                  exact:
                    description: False if DaemonSets combine in too many ways to try
                      them all; the figures are then upper bounds.
                    type: boolean
                  max:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Per resource, the most among the matching types.
                    type: object
                  min:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Per resource, the least among the matching types.
                    type: object
                type: object
              findings:
                description: The most severe first. A healthy pool has no Error and
                  no Warning.
                items:
                  description: Something that is wrong with the pool, or worth knowing
                    about its figures.
                  properties:
                    acknowledged:
                      description: The reason with which the pool acknowledges it,
                        which has made it an Info.
                      type: string
                    cause:
                      description: For a finding on a workload, why it gets no node,
                        such as Limits.
                      type: string
                    code:
                      description: The kind of finding, such as MinValuesUnsatisfied.
                      type: string
                    key:
                      description: The label key concerned, where there is one.
                      type: string
                    message:
                      description: The cause, the numbers and a remedy.
                      type: string
                    remedy:
                      description: The least invasive change that was tried and clears
                        it. `poolfit fix` gives it as a patch.
                      type: string
                    severity:
                      description: 'Error: the pool cannot do what its spec asks.
                        Warning: it is at risk. Info: no alarm.'
                      enum:
                      - Error
                      - Warning
                      - Info
                      type: string
                    subject:
                      description: The object concerned, as Kind/name or Kind/namespace/name.
                      type: string
                  type: object
                type: array
              instanceTypes:
                description: How many instance types the pool has.
                properties:
                  matching:
                    description: Types that meet the requirements and are offered
                      in an allowed zone and capacity type.
                    type: integer
                  usable:
                    description: Matching types on which the DaemonSets fit and leave
                      cpu, memory and a pod slot.
                    type: integer
                type: object
              limits:
                description: What the pool can still launch within its limits. usage.remainingLimits
                  has the amounts.
                properties:
                  nodesLeft:
                    description: How many more nodes of that type fit; absent if no
                      limit applies to it.
                    type: integer
                  smallestType:
                    description: The smallest type that still fits under the limits,
                      or else the smallest usable one.
                    type: string
                  stranded:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: What would then be left of the limits, and of no
                      use.
                    type: object
                  typesDropped:
                    description: Usable types of which one more node would exceed
                      a limit.
                    type: integer
                type: object
              minValues:
                description: One row per key that has minValues.
                items:
                  description: The minValues verdict for one label key.
                  properties:
                    available:
                      description: Distinct values of the key among the pool's usable
                        types.
                      type: integer
                    cheapestNeeded:
                      description: How many types it takes, cheapest first, to reach
                        enough values. A launch keeps 60.
                      type: integer
                    karpenterAvailable:
                      description: Karpenter's own count for an empty pod, which includes
                        values that the pool does not allow.
                      type: integer
                    key:
                      description: The label key.
                      type: string
                    largestPods:
                      description: 'The largest requests that keep enough values:
                        the pod with the most cpu, and with the most memory.'
                      items:
                        additionalProperties:
                          pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      type: array
                    policy:
                      description: Strict or BestEffort.
                      type: string
                    required:
                      description: The largest minValues given for the key.
                      type: integer
                    satisfied:
                      description: Whether available is at least required.
                      type: boolean
                    values:
                      description: The available values.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              nodeTemplates:
                description: Saved descriptions of a node group's Nodes, which are
                  used while it is scaled to zero.
                items:
                  description: What a node group's Nodes of one type have in common.
                  properties:
                    allocatable:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The lowest that a Node reports.
                      type: object
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: The lowest that a Node reports.
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Without the hostname and the zone.
                      type: object
                    taints:
                      description: Those that last.
                      items:
                        description: A taint on every node of the pool.
                        properties:
                          effect:
                            description: NoSchedule and NoExecute keep out the DaemonSets
                              that do not tolerate the taint.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: The taint's key.
                            type: string
                          timeAdded:
                            description: Ignored.
                            type: string
                          value:
                            description: The taint's value.
                            type: string
                        type: object
                      type: array
                    zones:
                      description: Those in which the type has been seen.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes;
                  -1 until the operator has seen the pool.
                type: integer
              omitted:
                description: How many entries were left out to keep the status small.
                  `poolfit report` prints them all.
                properties:
                  capacity:
                    description: Rows of capacity.
                    type: integer
                  daemonSets:
                    description: Rows of daemonSetOverhead.daemonSets.
                    type: integer
                  findings:
                    description: Findings, the least severe first.
                    type: integer
                  settings:
                    description: Entries of settings.
                    type: integer
                  values:
                    description: Entries of the values lists under minValues.
                    type: integer
                type: object
              resolved:
                description: The settings in force, with defaults filled in.
                properties:
                  catalog:
                    description: Where the instance types came from.
                    type: string
                  kubernetesVersion:
                    description: The cluster's minor version.
                    type: string
                  profile:
                    description: The node image whose rules give the reservations.
                    type: string
                  region:
                    description: The region whose zones were counted.
                    type: string
                type: object
              settings:
                description: Each node setting that is not left to the image's default,
                  and where it comes from.
                items:
                  description: A value that shapes the pool's nodes.
                  properties:
                    name:
                      description: A setting of the node, such as kubeReserved.memory,
                        or a variable of Karpenter or of the CNI.
                      type: string
                    source:
                      description: The node class, its user data, spec.node, a flag,
                        or the object that gave it.
                      type: string
                    value:
                      description: What is in force.
                      type: string
                  type: object
                type: array
              spot:
                description: What a pool that names spot can launch as spot, for the
                  workload that has the fewest choices.
                properties:
                  instanceTypes:
                    description: Those that hold it beside the DaemonSets.
                    type: integer
                  mostInstanceTypes:
                    description: For the workload that has the most.
                    type: integer
                  pairs:
                    description: Of such a type and a zone. Each runs short by itself.
                    type: integer
                  pairsByInterruptionRate:
                    additionalProperties:
                      type: integer
                    description: By the share of nodes interrupted in a month, where
                      the prices give it.
                    type: object
                  workload:
                    description: Absent where every usable type holds every workload.
                    type: string
                type: object
              summary:
                description: The verdict in a few words.
                type: string
              usage:
                description: The pool's Nodes and the Pods on them, summed.
                properties:
                  allocatable:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The allocatable that they report.
                    type: object
                  capacity:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The capacity that they report.
                    type: object
                  daemonRequests:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Requests of DaemonSet pods and static pods.
                    type: object
                  free:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable less both kinds of requests, on the Nodes
                      that are Ready or starting.
                    type: object
                  nodes:
                    description: How many Nodes belong to the pool.
                    type: integer
                  notReady:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The same on the Nodes that are not Ready.
                    type: object
                  remainingLimits:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: spec.limits minus the capacity of the Nodes that
                      are not being deleted.
                    type: object
                  stranded:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: What is free on the Nodes that have room for none
                      of the pool's workload pods.
                    type: object
                  workloadRequests:
                    additionalProperties:
                      pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Requests of all other pods that have not finished.
                    type: object
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: poolfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolfit
  labels:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: poolfit-0.1.0
rules:
  # Generated from operator/poolfit/cluster/kinds.py by `make manifests`. Do not edit.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [list, watch]
    resourceNames: [cluster-autoscaler-status]
  - apiGroups: ['']
    resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets]
    verbs: [list, watch]
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.azure.com]
    resources: [aksnodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.gcp]
    resources: [gcenodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodeoverlays, nodepools]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [poolfit.dev]
    resources: [instancecatalogs, nodepools]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodepools.karpenter.sh, nodeoverlays.karpenter.sh, ec2nodeclasses.karpenter.k8s.aws, nodeclasses.eks.amazonaws.com,
      gcenodeclasses.karpenter.k8s.gcp, aksnodeclasses.karpenter.azure.com, nodeclaims.karpenter.sh]
    verbs: [get]
  - apiGroups: [poolfit.dev]
    resources: [nodepools]
    verbs: [create, delete]
  - apiGroups: [poolfit.dev]
    resources: [nodepools/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # To find the Deployment or CronJob on which a blocked pod's Event belongs.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
---
# Source: poolfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolfit-view
  labels:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: poolfit-0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [poolfit.dev]
    resources: [nodepools, instancecatalogs]
    verbs: [get, list, watch]
---
# Source: poolfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolfit
  labels:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: poolfit-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: poolfit
subjects:
  - kind: ServiceAccount
    name: poolfit
    namespace: "poolfit"
---
# Source: poolfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: poolfit
  namespace: "poolfit"
  labels:
    app.kubernetes.io/instance: poolfit
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: poolfit
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: poolfit-0.1.0
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [poolfit]
    verbs: [get, update]
---
# Source: poolfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolfit
  namespace: "poolfit"
  labels:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: poolfit-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: poolfit
subjects:
  - kind: ServiceAccount
    name: poolfit
    namespace: "poolfit"
---
# Source: poolfit/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: poolfit
  namespace: "poolfit"
  labels:
    app.kubernetes.io/instance: poolfit
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: poolfit
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: poolfit-0.1.0
spec:
  # Each replica is scraped by itself, and a stale one must be scraped to be noticed.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: "poolfit"
    app.kubernetes.io/instance: "poolfit"
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Source: poolfit/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: poolfit
  namespace: "poolfit"
  labels:
    app.kubernetes.io/instance: poolfit
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: poolfit
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: poolfit-0.1.0
spec:
  replicas: 2
  # A pod is Ready only after its first sync, which takes minutes in the largest clusters.
  progressDeadlineSeconds: 1200
  selector:
    matchLabels:
      app.kubernetes.io/name: "poolfit"
      app.kubernetes.io/instance: "poolfit"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: poolfit
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: poolfit
        app.kubernetes.io/version: 0.1.0
        helm.sh/chart: poolfit-0.1.0
    spec:
      serviceAccountName: poolfit
      # A Service named poolfit would otherwise put POOLFIT_* variables among the settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "poolfit"
              app.kubernetes.io/instance: "poolfit"
      containers:
        - name: poolfit
          image: "poolfit:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:8080
            - --log-format=json
            - --log-level=info
            - --discovery
            # Even with one replica, because two run during a rollout.
            - --leader-elect
            - --lease-namespace=poolfit
            - --lease-name=poolfit
          ports:
            - {name: http, containerPort: 8080}
          # /healthz answers during the first sync, so no sync is too slow for these two.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
