"""The changes that might clear a finding. Checks name theirs, and `whatif.fix` proves them."""
