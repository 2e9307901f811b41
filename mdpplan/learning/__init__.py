"""Learning and simulating from sampled outcomes, scored against the exact answer."""
