"""Evaluation in parts: batch by batch, across ranks, and on a cluster."""

from detect_eval.streaming.evaluator import Evaluator

__all__ = ["Evaluator"]
