"""A prover whose unit is a set of goals, held as columns. Prolog chooses the steps, and numpy runs them."""
