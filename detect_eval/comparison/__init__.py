"""Comparisons of models and of splits, with intervals from resampling the images."""
