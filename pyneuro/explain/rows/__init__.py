"""Explanations in the words of tables: the rows and cells behind a score, and those that a proof lacks."""
