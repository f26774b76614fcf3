"""The model service, its client, and runs on a cluster."""
