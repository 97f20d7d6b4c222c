"""The findings, one module for each subject. Every module here is found by the registry."""
