"""The functions and aggregators that rules can call. Each is defined once, with its shape, traits and forms.

A new function goes in by_component.py, vectors.py or arranging.py, and a new aggregator in aggregators.py.
"""
