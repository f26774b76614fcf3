"""A satellite tile and what can be read from its bands without a model."""
