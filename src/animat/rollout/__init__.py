"""Running policies in environments, and the evidence that their episodes give."""
