"""All that differs by cloud. `protocol` says what that is, and `registry` lists who implements it."""
