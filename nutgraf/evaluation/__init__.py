"""Evaluation metrics, and baseline systems for comparison."""
