"""From the ground program behind a probability to a circuit that computes it."""
