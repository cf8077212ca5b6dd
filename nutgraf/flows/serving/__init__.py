"""The local Prefect server, and the settings and notifications of served flows."""
