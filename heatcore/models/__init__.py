"""The trained models, their training and their scores."""
