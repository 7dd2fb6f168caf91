"""Training, evaluation and serving of the classifiers."""
