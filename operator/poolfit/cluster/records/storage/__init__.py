"""What is kept of volumes, their claims and classes, and CSI drivers."""
