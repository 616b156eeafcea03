"""Prolog proves the queries; their proofs come back as one forest of integer columns."""
