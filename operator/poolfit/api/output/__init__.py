"""The JSON that the commands print."""
