"""The encoder, the world model and the linear heads that read its latent state."""
