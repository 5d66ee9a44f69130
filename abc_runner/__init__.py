"""Inference of n(z) by approximate Bayesian computation on ufigsim's simulations."""
