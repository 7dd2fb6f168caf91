"""Pure functions from tables to model inputs."""
