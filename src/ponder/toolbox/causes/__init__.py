"""Derivations of effects that the graph identifies, and of counterfactuals."""
