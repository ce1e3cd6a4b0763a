"""Runs any model over many sequences at once: likelihoods, gradients, traces and simulation."""
