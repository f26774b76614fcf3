"""Plans, painting and simulation."""
