"""The tags that stand for a format's inline codes, in the pairs that are read and the passages that are translated."""

import re

OPENING, CLOSING, ALONE, ORNAMENT, BREAK = "<g{}>", "</g{}>", "<x{}/>", "<img{}/>", "<br{}/>"
NUMBERED_TAG = re.compile(r"</?g\d+>|<(?:x|img|br)\d+/>")
