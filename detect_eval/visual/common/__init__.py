"""What figures, overlays and the report share. None of it needs OpenCV, or loads matplotlib on import."""
