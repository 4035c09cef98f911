"""Shapes, their spatial index, and the tests that robots make against them.

This is the only code that uses explicit vectors. Tasks use the plain functions of `world`.
"""
