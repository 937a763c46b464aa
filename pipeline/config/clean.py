"""How the corpus is normalised, filtered and split."""

from hanying.pipeline.config.section import Section


class NormaliseConfig(Section):
    pass


class CleanConfig(Section):
    normalise: NormaliseConfig = NormaliseConfig()
