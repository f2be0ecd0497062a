"""Multi-objective Q-learning with a vector critic (Palm & Schwenker 2019)."""
