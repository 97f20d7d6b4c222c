"""AWS: EC2's instance types, EKS's images, and Karpenter's EC2NodeClass."""
