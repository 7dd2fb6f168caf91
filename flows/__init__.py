"""The jobs: plain steps, and the Prefect flows over them."""
