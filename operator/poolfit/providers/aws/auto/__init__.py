"""EKS Auto Mode: a Karpenter that AWS runs, on EC2's types. The facts are from the Amazon EKS User Guide."""
