"""Prefect orchestration: task ordering, fan-out, retries and artifacts."""
