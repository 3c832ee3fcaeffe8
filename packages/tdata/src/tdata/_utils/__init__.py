"""The steps between a dataset and a batch, under the paths that libraries import them by."""
