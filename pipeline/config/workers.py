"""Where the data stages do their work."""

from hanying.pipeline.config.section import Section, run_time_only


class WorkersConfig(Section):
    count: int | None = run_time_only(None, ge=1)
    """Local workers for the data stages; every core by default."""
    dask_scheduler: str | None = run_time_only(None)
    """The address of a Dask scheduler whose workers share the store, to use instead of local cores."""
