"""Why Karpenter leaves a node that it could delete, or replace with a cheaper one."""
