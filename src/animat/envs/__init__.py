"""Creating environments, stepping copies of them, and the built-in ones."""
