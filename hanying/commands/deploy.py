"""`hanying deploy`: register a config's deployments with the configured Prefect server."""

import argparse
import logging

from hanying.commands.options import add_config_options, config_from
from hanying.flows.environment import prepare_environment
from hanying.flows.setup import Setup
from hanying.pipeline.config.credentials import WITHHELD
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
    setup = Setup.from_arguments(args)
    if WITHHELD in setup.model_dump_json():
        logging.getLogger(__name__).warning(
            "An address here has a password, or a parameter that may be secret. It is kept from Prefect, so the "
            "workers will lack it. Put the address in the config file, or write that part as ${VARIABLE} and set that."
        )
    register_deployments(config, setup)
    print(describe_deployments(config))
