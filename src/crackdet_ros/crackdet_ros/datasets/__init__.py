"""Labelled images: reading, converting and scoring. None of it needs torch."""
