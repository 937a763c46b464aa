"""`hanying deploy`: register a config's deployments with the configured Prefect server."""

import argparse

from hanying.commands.options import add_config_options, config_from
from hanying.flows.environment import prepare_environment
from hanying.flows.setup import Setup
from hanying.pipeline.errors import HanyingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)


def run(args: argparse.Namespace) -> None:
    config = config_from(args)
    prepare_environment()
    from hanying.flows.deployments import describe_deployments, register_deployments
    from hanying.flows.servers import configured_server

    if not configured_server():
        raise HanyingError("No Prefect server is configured. Set PREFECT_API_URL, or start one with `hanying up`.")
    register_deployments(config, Setup.from_arguments(args))
    print(describe_deployments(config))
