"""Runs the experiment in browsers and keeps the responses."""
