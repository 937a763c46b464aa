"""When and where deployments run. None of it enters a key."""

from datetime import datetime
from zoneinfo import available_timezones

from pydantic import PositiveInt, field_validator

from hanying.pipeline.config.section import Section, run_time_only
from hanying.pipeline.errors import suggest

POOL_NAME = r"^[\w][\w .-]*$"


class ScheduleConfig(Section):
    cron: str | None = run_time_only(None)
    """When the pipeline runs, as in "0 2 * * *" for 02:00 every night. Without it, runs start only from the UI."""
    timezone: str | None = run_time_only(None)
    """The time zone of `cron`, as in Asia/Shanghai; by default that of the machine that deploys."""
    data_pool: str = run_time_only("cpu", pattern=POOL_NAME)
    """The work pool of the pipeline itself and of download, clean, vocab and encode."""
    train_pool: str = run_time_only("cpu", pattern=POOL_NAME)
    """The work pool of synthesise, train, evaluate and export."""
    max_corpus_loss: float = run_time_only(0.3, ge=0, le=1)
    """A deployment's run fails if the corpus has lost a larger share of the promoted model's training pairs."""
    keep: PositiveInt | None = run_time_only(None)
    """After each scheduled run, delete all but this many of the name's versions of each stage, as `hanying gc` does."""

    @field_validator("cron")
    @classmethod
    def _five_valid_fields(cls, cron: str | None) -> str | None:
        if cron is None:
            return None
        from cronsim import CronSim, CronSimError

        advice = 'give minute, hour, day, month and weekday, as in "0 2 * * *"'
        if len(cron.split()) != 5:
            raise ValueError(f"{cron!r} does not have five fields: {advice}")
        try:
            CronSim(cron, datetime.now())
        except CronSimError as error:
            raise ValueError(f"{cron!r} has a {str(error).lower()}: {advice}") from error
        return " ".join(cron.split())

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, timezone: str | None) -> str | None:
        if timezone is not None and timezone not in (zones := available_timezones()):
            raise ValueError(f"{timezone} is not a time zone such as Asia/Shanghai. {suggest(timezone, zones)}")
        return timezone
