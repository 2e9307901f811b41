"""One Bellman backup, a file per method on top of it, and the bounds that prove their answers."""
