"""Configs get logged and shown, so a URL in one names an environment variable in place of each secret."""

import os
import re

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import digest_value

USER_AND_PASSWORD = r"(?<=://)[^/]+(?=@)"
SECRET_PARAMETER = r"(?P<name>[?&][\w.-]*(?:token|key|sig|secret|auth|pass|pwd|credential|jwt)[\w.-]*=)[^&#]+"
SECRET = re.compile(f"{USER_AND_PASSWORD}|{SECRET_PARAMETER}", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{(\w+)\}")


def withhold_credentials(url: str) -> str:
    """Move the secrets that are typed into `url` to the environment of this process and its children."""

    def withhold(match: re.Match[str]) -> str:
        name = match["name"] or ""
        secret = match[0].removeprefix(name)
        if VARIABLE.search(secret):
            return match[0]
        variable = f"HANYING_SECRET_{digest_value([SECRET.sub('', url), name])[:8].upper()}"
        os.environ[variable] = secret
        return f"{name}${{{variable}}}"

    return SECRET.sub(withhold, url)


def with_credentials(url: str) -> str:
    """The address to request, with each ${VARIABLE} filled in."""
    try:
        return VARIABLE.sub(lambda match: os.environ[match[1]], url)
    except KeyError as missing:
        raise HanyingError(
            f"{public_address(url)} needs the environment variable {missing.args[0]}, which is not set here."
        ) from None


def public_address(url: str) -> str:
    """The address to show and record: no user, password or query."""
    return re.split(r"[?#]", re.sub(f"{USER_AND_PASSWORD}@", "", url))[0]
