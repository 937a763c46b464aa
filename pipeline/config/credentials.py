"""Configs get logged and shown, so a URL in one names an environment variable in place of each secret."""

import hashlib
import os
import re
from itertools import count
from urllib.parse import quote

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import digest_value

URL = r"""(?i)\bhttps?://[^\s'"]*?(?=[\s'"]|[,\]}]+(?:\s|$)|,https?://|$)"""
# A typed password may hold a slash. Then only what stands before its colon tells it from a host with a port.
HOST_AND_PORT = r"(?:localhost|[^/:@]*\.[^/:@]*|\[[^/@]*\]):\d+[/?#]|[^/:@]*:\d+/@"
LOGIN = re.compile(rf"(?<=://)(?:(?!{HOST_AND_PORT}|\[)[^/:@?#]*:[^@]*(?:@[^/?#@]*)*|[^/?#]+)(?=@)")
# Services give their secrets any name, so every parameter counts as one but those that are known to be harmless.
HARMLESS = (
    "v|ver|version|rev|revision|ref|branch|id|gid|sheet|format|fmt|type|output|export|download|dl|raw|inline"
    "|f|file|filename|name|path|lang|language|locale|source|target|split|corpus|page"
)
PARAMETER = re.compile(rf"(?i)(?P<lead>[?&;#](?!(?:{HARMLESS})=)(?:[^?&;#=]*=)?)(?P<value>[^?&;#]*)")
VARIABLE = re.compile(r"\$\{(\w+)\}")
WITHHELD = "HANYING_SECRET_"


def withhold_credentials(url: str) -> str:
    """Move the secrets that are typed into `url` to the environment of this process and its children."""

    def withhold(lead: str, secret: str) -> str:
        if not secret or VARIABLE.search(secret):
            return lead + secret
        # The name must say nothing of the value. Addresses that differ only in it are told apart by a count.
        names = (f"{WITHHELD}{digest_value([public_address(url), lead, n])[:8].upper()}" for n in count())
        variable = next(name for name in names if os.environ.setdefault(name, secret) == secret)
        return f"{lead}${{{variable}}}"

    without_login = LOGIN.sub(lambda found: withhold("", found[0]), url, count=1)
    return PARAMETER.sub(lambda found: withhold(found["lead"], found["value"]), without_login)


def with_credentials(url: str) -> str:
    """The address to request, with each ${VARIABLE} filled in."""

    def fill(text: str) -> str:
        return VARIABLE.sub(lambda found: os.environ[found[1]], text)

    try:
        return fill(LOGIN.sub(lambda found: quote(fill(found[0]), safe=":%"), url, count=1))
    except KeyError as missing:
        raise HanyingError(
            f"{public_address(url)} needs the environment variable {missing.args[0]}, which is not set here."
        ) from None


def identity(url: str) -> str:
    """What a copy is filed under. A withheld parameter may choose the file, so it counts, by a short and slow hash."""
    withheld = [name for name in VARIABLE.findall(LOGIN.sub("", url, count=1)) if name.startswith(WITHHELD)]
    if not withheld:
        return digest_value(url)
    values = "&".join(os.environ.get(name, "") for name in withheld).encode(errors="surrogateescape")
    salt = VARIABLE.sub("", url)
    return digest_value([salt, hashlib.scrypt(values, salt=salt.encode(), n=2**14, r=8, p=1, dklen=4).hex()])


def public_address(url: str) -> str:
    """The address to show and record: no user, password or parameters. A local path stays as it is."""
    return re.split(r"[?#;]", LOGIN.sub("", url, count=1).replace("://@", "://", 1))[0] if "://" in url else url


def without_secrets(text: str) -> str:
    """For a message that quotes what was typed."""
    return re.sub(r"\w+://\S+", lambda url: public_address(url[0]), text)
