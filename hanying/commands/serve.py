"""`hanying serve`: a translation page and an HTTP API."""

import argparse
import ipaddress
import logging
import socket
from contextlib import suppress

from hanying.commands.options import add_beam_option, add_model_options, add_reference_options
from hanying.pipeline.errors import HanyingError, needs_libraries
from hanying.pipeline.store import Store

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_reference_options(parser)
    add_beam_option(parser)
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 takes any free port (default: 8000)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine alone)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name under which the server is reached, or of a site whose pages may use it",
    )


def run(args: argparse.Namespace) -> None:
    with needs_libraries("Serving"):
        import uvicorn

        from hanying.server.app import create_app
        from hanying.server.guard import LOOPBACK_NAMES
        from hanying.server.models import ServedModels

    with _listen(args.host, args.port) as listener:
        address, port = listener.getsockname()[:2]
        private = ipaddress.ip_address(address).is_loopback
        models = ServedModels(
            Store.default(), args.model, args.lang, beam=args.beam, glossary=args.glossary, memory=args.memory
        )
        names = {*LOOPBACK_NAMES, address, args.host, *args.allow_host}
        app = create_app(models, names if private or args.allow_host else None)
        if not private:
            log.warning("The server has no passwords and no encryption: whoever can reach %s can use it.", address)
        log.info("serving at http://%s:%d (Ctrl+C stops it)", f"[{address}]" if ":" in address else address, port)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_graceful_shutdown=10
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise HanyingError(f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer's body waits 40 ms for an ACK
    return listener
