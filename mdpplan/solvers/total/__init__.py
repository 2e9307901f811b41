"""Total reward, at discount 1: reduce the problem to one that every method can solve, and prove the answer."""
