"""Evaluation in parts: batch by batch, across ranks, and on a cluster."""

from detect_eval.streaming.cluster import evaluate_shards
from detect_eval.streaming.evaluator import Evaluator

__all__ = ["Evaluator", "evaluate_shards"]
