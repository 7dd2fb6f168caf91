"""The dataset: what its rows are made from, their labels, and exports as records of it."""
