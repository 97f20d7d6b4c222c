"""The answers to whether a pod gets a node."""

from enum import StrEnum


class Verdict(StrEnum):
    FITS_NOW = "FitsNow"
    NEEDS_NODE = "NeedsNode"
    BLOCKED = "Blocked"
    UNKNOWN = "Unknown"


class Cause(StrEnum):
    """In the order of how near a pool is to taking the pod, the furthest first."""

    SELECTOR = "Selector"
    TAINT = "Taint"
    NO_IMAGE = "NoImage"
    VOLUME = "Volume"
    HOST_PORT = "HostPort"
    SIZE = "Size"
    KARPENTER_ESTIMATE = "KarpenterEstimate"
    POOL_NOT_READY = "PoolNotReady"
    VOLUME_LIMIT = "VolumeLimit"
    AFFINITY = "Affinity"
    TOPOLOGY_SPREAD = "TopologySpread"
    LIMITS = "Limits"
    MIN_VALUES = "MinValues"
    LAUNCH_LOOP = "LaunchLoop"
    UNSUPPORTED = "Unsupported"
    QUOTA = "Quota"
    LAUNCH_FAILED = "LaunchFailed"
    NODE_NOT_INITIALIZED = "NodeNotInitialized"

    @property
    def nearness(self) -> int:
        return list(Cause).index(self)
