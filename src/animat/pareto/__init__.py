"""Fronts as statistical claims: dominance, confidence bounds, selection and limits."""
