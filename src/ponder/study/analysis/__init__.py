"""The paper's analysis of a trials file, with its figures and report."""
