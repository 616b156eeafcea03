"""Models, results and proofs as HTML, DOT and plots. Each module is imported when it is first used."""
