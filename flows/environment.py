"""What Prefect must find in the environment. It reads it once, when it is imported."""

import os

# A worker's flow process imports Prefect before Hanying, so deployments carry these with them.
WORKER_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30",
    "PREFECT_CLIENT_MAX_RETRIES": "10",  # with doubling waits, a run sits out half an hour without its server
}


def prepare_environment() -> None:
    """Call it before importing Prefect in a command: the console is Hanying's, and loopback needs no proxy."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_FLOWS_HEARTBEAT_FREQUENCY", WORKER_ENVIRONMENT["PREFECT_FLOWS_HEARTBEAT_FREQUENCY"])
    os.environ["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "false"  # its own would have no password
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if unproxied != "*" and any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
        os.environ["no_proxy"] = ",".join(filter(None, [unproxied, "127.0.0.1"]))
