"""Figures for papers, drawn with matplotlib. `detect_eval.plot` is their public face."""
