"""All of Prefect: the pipeline flow, one flow for each stage, their deployments and what the UI shows."""
