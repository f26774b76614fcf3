"""Figures and files that leave the tool."""
