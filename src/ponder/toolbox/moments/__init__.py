"""Means, variances, covariances and quantiles."""
