"""Backbone features, and their cache."""
