"""A repository as people keep it → the documents of each cluster in it."""
