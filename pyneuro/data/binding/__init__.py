"""Fitting data to a model: which facts each input gets, and the checks on them."""
