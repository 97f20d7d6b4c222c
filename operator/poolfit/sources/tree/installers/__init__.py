"""What Flux, Argo CD and helmfile install."""
