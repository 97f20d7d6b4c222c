"""An EC2NodeClass's user data: `reader` reduces the text to settings, and `boot` says which of them win."""
