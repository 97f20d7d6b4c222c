"""The kinds that users store: NodePool, InstanceCatalog and Snapshot."""
