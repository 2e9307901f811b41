"""Marking values and policies that other programs wrote."""
