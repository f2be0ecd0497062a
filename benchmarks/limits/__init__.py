"""The calibration of fronts and limits in stochastic environments."""
