"""Writes champions in forms that run without Python."""
