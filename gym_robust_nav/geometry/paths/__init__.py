"""Finds the shortest way for a disc, by an A* search over tangents and arcs."""
