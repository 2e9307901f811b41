"""The values of one policy: the solution of v = r + discount × P v. A `chain` is a problem with one row per state."""
