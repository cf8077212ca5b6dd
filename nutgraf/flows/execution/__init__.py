"""Execution of the pipeline as Prefect tasks: scheduling, worker pools and run reports."""
