"""JSON string tables. Keys, notes for translators and the layout stay as they are."""

import json
import re

from hanying.pipeline.sources.readers.json_tables import leaves_of
from hanying.pipeline.sources.readers.json_values import DECODER, values_in, whole_characters
from hanying.pipeline.sources.tags import language_of_tag
from hanying.pipeline.translate.documents.passages import Translate, UnsupportedError

STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?')
LOCALE = re.compile(r'(?<="@@locale":)(\s*")([^"]*)')
LOCALE_IN_NAME = re.compile(r"(?<![A-Za-z])(?:zh|en)(?:_[A-Z][A-Za-z]{1,3}){0,2}(?=\.arb$)")
SETTINGS_FILE = re.compile(r"(?:^|[/\\])(?:package(?:-lock)?|composer|manifest|[tj]sconfig[\w.]*)\.json$")


def rewrite_json(text: str, translate: Translate) -> str:
    if SETTINGS_FILE.search(translate.name):
        raise UnsupportedError(f"{translate.name} holds a program's settings, not its strings.")
    values_in(text, translate.name)
    # With its place in the file for each value, the table says which of them are messages.
    places = STRING.sub(lambda found: found[0] if found[2] else f'"{found.start()}"', text)
    keys = {place: key for table in values_in(places, translate.name) for key, _, place in leaves_of(table)}

    locale = _locale(text, translate)

    def rewritten(found: re.Match[str]) -> str:
        if (key := keys.get(str(found.start()))) is None or found[2]:
            return found[0]
        old = whole_characters(DECODER.decode(found[0]))
        new = translate(old, re.sub(r"/\d+(?=\.|$)", "", key))
        return found[0] if new == old else json.dumps(new, ensure_ascii=False)

    text = STRING.sub(rewritten, text)
    return LOCALE.sub(rf"\g<1>{locale}", text) if translate.known else text


def _locale(text: str, translate: Translate) -> str:
    """Flutter insists on the one in the file's name. One for Taiwan gets traditional characters."""
    given = [*LOCALE_IN_NAME.findall(translate.saved_as), *(old for _, old in LOCALE.findall(text))]
    locale = next((tag for tag in given if language_of_tag(tag) == translate.target), translate.target)
    translate.target_tag(locale)
    return locale
