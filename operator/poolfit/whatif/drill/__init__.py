"""`poolfit drill`: a module for each event that is rehearsed."""
