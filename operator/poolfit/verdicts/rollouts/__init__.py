"""Whether each rollout can finish, and where it stops."""
