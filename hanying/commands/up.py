"""`hanying up`: a Prefect server, its workers and a config's deployments, until it is stopped."""

import argparse
import signal
import sys

from hanying.commands.options import add_config_options, config_from
from hanying.flows.environment import prepare_environment
from hanying.flows.setup import Setup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument("--port", type=int, default=4200, help="the port on 127.0.0.1 (default: 4200)")


def run(args: argparse.Namespace) -> None:
    config = config_from(args)
    prepare_environment()
    from hanying.flows.deployments import describe_deployments
    from hanying.flows.stack import local_stack

    for stop in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, stop, None)
        if number and (stop != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup ignores it
            signal.signal(number, signal.default_int_handler)
    with local_stack(config, Setup.from_arguments(args), args.port) as stack:
        print(describe_deployments(config))
        print(f"\nPrefect UI: {stack.server.address}")
        shown = f"{stack.login.secret}, kept " if sys.stdout.isatty() else ""  # but never in a log
        print(f"Login:      {shown}in {stack.login.origin}")
        print("Press Ctrl+C to stop.", flush=True)
        stack.supervise()
