"""The command line. Commands import their work late, so that each starts fast."""
