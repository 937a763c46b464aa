"""Where the data stages do their work."""

from hanying.pipeline.config.section import Section, run_time_only


class WorkersConfig(Section):
    count: int | None = run_time_only(None, ge=1)
    """Local workers for the data stages, each with one shard in memory; every core by default."""
    dask_scheduler: str | None = run_time_only(None)
    """The address of a Dask scheduler to use instead of local cores. Its workers need the store at the same path."""
