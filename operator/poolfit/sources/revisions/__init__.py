"""Two revisions of a repository."""
