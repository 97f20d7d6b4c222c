# Generated from operator/poolfit/api by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instancecatalogs.poolfit.dev
spec:
  group: poolfit.dev
  scope: Cluster
  names:
    kind: InstanceCatalog
    plural: instancecatalogs
    listKind: InstanceCatalogList
    singular: instancecatalog
    categories:
    - poolfit
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Instance types of any cloud or of bare metal, for NodePools whose catalog names it.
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
            description: The instance types.
            properties:
              instanceTypes:
                description: Each with a name of its own.
                items:
                  description: A kind of machine.
                  properties:
                    name:
                      description: The node's node.kubernetes.io/instance-type.
                      maxLength: 63
                      minLength: 1
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels on every node of the type. Unless given, the os is linux and the arch amd64.
                      type: object
                    capacity:
                      additionalProperties:
                        pattern: ^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?$
                        x-kubernetes-int-or-string: true
                      description: What a node reports as capacity. It needs cpu and memory; pods and storage default by profile.
                      type: object
                    offerings:
                      items:
                        description: One way to buy the type.
                        properties:
                          zone:
                            maxLength: 63
                            type: string
                            description: The node's topology.kubernetes.io/zone.
                          capacityType:
                            description: The node's karpenter.sh/capacity-type; on-demand by default.
                            maxLength: 63
                            type: string
                          price:
                            pattern: ^[0-9]{1,12}(\.[0-9]{1,12})?$
                            type: string
                            description: Per hour, as a decimal string. Reports take it for US dollars.
                        type: object
                      type: array
                      description: Where the type is sold. By default on demand and in every zone; with an empty list, nowhere.
                    ec2:
                      description: Marks an EC2 type, whose memory is as advertised and whose pod count follows from its interfaces.
                      properties:
                        networkInterfaces:
                          description: On the default network card.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        addressesPerInterface:
                          description: IPv4 addresses per network interface.
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        instanceStoreGB:
                          description: All local disks together, in decimal GB.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        otherCards:
                          items:
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          maxItems: 255
                          type: array
                          description: The interfaces of each further network card. This and what follows default to the bundled
                            type's.
                        ena:
                          type: boolean
                          description: Whether it supports the Elastic Network Adapter.
                        nestedVirtualization:
                          type: boolean
                          description: Whether it supports nested virtualization.
                        enclaves:
                          type: boolean
                          description: Whether it supports Nitro Enclaves.
                      required:
                      - networkInterfaces
                      - addressesPerInterface
                      type: object
                    azure:
                      description: Marks an Azure size, whose memory is as advertised and which gets Karpenter's labels for
                        it.
                      properties:
                        premiumIO:
                          description: Whether it supports premium storage.
                          type: boolean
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
                        ultraSSDZones:
                          description: The zones in which it can have ultra disks.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 16
                          type: array
                      type: object
                    gce:
                      description: Marks a Compute Engine type, whose memory is as advertised and which gets Karpenter's labels
                        for it.
                      properties:
                        accelerators:
                          description: The kinds that are built in, such as nvidia-l4.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 64
                          type: array
                        localSSDGiB:
                          description: The size of each local SSD that comes with it.
                          items:
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          maxItems: 255
                          type: array
                      type: object
                  required:
                  - name
                  - capacity
                  type: object
                maxItems: 5000
                type: array
              pricesAsOf:
                pattern: ^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$
                type: string
                description: The day on which the prices held, as YYYY-MM-DD.
              region:
                maxLength: 63
                type: string
                description: The region that this catalog covers. A pool on Azure or GCP uses the catalog of its own region.
            required:
            - instanceTypes
            type: object
