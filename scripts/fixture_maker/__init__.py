"""Paints synthetic scenes of fruit, labels them, and runs simple detectors on the pixels."""
