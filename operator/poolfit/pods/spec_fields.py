"""The fields of PodSpec that poolfit does not read, because they cannot change where a pod may go.

Any field that is neither here nor in the PodSpec model makes a yes Unknown, by its name.
"""

IRRELEVANT = frozenset(
    {
        # What the containers see, and who they are.
        *("automountServiceAccountToken", "dnsConfig", "dnsPolicy", "enableServiceLinks", "hostAliases"),
        *("hostname", "hostnameOverride", "imagePullSecrets", "serviceAccount", "serviceAccountName"),
        *("setHostnameAsFQDN", "subdomain"),
        # How they are isolated. No scheduler's filter reads these.
        *("hostIPC", "hostPID", "hostUsers", "securityContext", "shareProcessNamespace"),
        # What happens once the pod runs. Ephemeral containers can have no resources or ports.
        *("activeDeadlineSeconds", "ephemeralContainers", "readinessGates", "restartPolicy"),
        "terminationGracePeriodSeconds",
    }
)

# Kinds of volume that any node can mount, any number of times. The others are disks that are attached.
IRRELEVANT_VOLUMES = frozenset(
    {
        *("configMap", "downwardAPI", "emptyDir", "gitRepo", "hostPath", "image", "projected", "secret"),
        *("cephfs", "csi", "fc", "flexVolume", "glusterfs", "nfs"),
    }
)
