"""How jobs are run and shown in Prefect. No job depends on it for its result."""
