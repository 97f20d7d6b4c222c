"""One module for each command: its flags, and the steps from input to output."""
