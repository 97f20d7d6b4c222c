"""`poolfit savings`: ideas for a lower bill, and the search that proves them."""
