"""Patches applied to the user's own files, with their comments and layout kept."""
