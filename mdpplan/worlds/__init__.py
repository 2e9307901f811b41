"""Models that are built, not read: grid worlds, and seeded families of any size."""
