"""The fixed structure of an agent, which is compiled into its programs."""
