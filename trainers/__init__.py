"""Trainers for the two papers' controllers, and the command line."""
