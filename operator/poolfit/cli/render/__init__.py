"""Results → text, CSV, Markdown and HTML."""
