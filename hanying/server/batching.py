"""Joining concurrent requests into batches, and sharing those among a model's processes."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hanying.server.workers import MOST_PROCESSES, Task, Workers

MAX_WAITING_REQUESTS = 512
MAX_WAITING_CHARACTERS = 200_000
BATCH_CHARACTERS = 4_000
QUIET_SECONDS = 0.002  # a batch starts once all are back, or no request has come for this long,
LONGEST_WAIT_SECONDS = 0.03  # or after this long


class OverloadedError(Exception):
    """More is waiting than the server can finish soon."""


@dataclass(eq=False)
class Job:
    model: Workers
    task: Task[Sequence[Any]]
    texts: list[str]
    answer: asyncio.Future[list[Any]]
    begun: int = 0  # how many of the texts
    results: dict[int, Any] = field(default_factory=dict)


class Batcher:
    """Requests with one model and task share a call of it. They take turns, so a short one overtakes a long one."""

    def __init__(self) -> None:
        self.jobs: deque[Job] = deque()  # those with texts not yet begun
        self.requests = self.characters = 0  # accepted and not yet answered
        self.running = 0  # batches
        self.expected = 0  # requests in the next batch
        self.changed = asyncio.Event()

    async def submit[T](self, model: Workers, task: Task[Sequence[T]], texts: list[str]) -> list[T]:
        """The results of `task`, one for each text."""
        if not texts:
            return []
        characters = sum(map(len, texts)) + len(texts)
        if self.requests >= MAX_WAITING_REQUESTS or self.characters + characters > MAX_WAITING_CHARACTERS:
            raise OverloadedError
        job = Job(model, task, texts, asyncio.get_running_loop().create_future())
        self.jobs.append(job)
        self.changed.set()
        self.requests, self.characters = self.requests + 1, self.characters + characters
        try:
            return await job.answer
        finally:
            self.requests, self.characters = self.requests - 1, self.characters - characters
            if job.begun < len(texts):
                self.jobs.remove(job)

    async def run(self) -> None:
        with ThreadPoolExecutor(MOST_PROCESSES, "translate") as threads:
            async with asyncio.TaskGroup() as batches:
                while True:
                    await self._gather()
                    if self._can_start():
                        self.running += 1
                        batches.create_task(self._work_on(self._next_batch(), threads))

    def _can_start(self) -> bool:
        return bool(self.jobs) and self.running < self.jobs[0].model.count

    async def _gather(self) -> None:
        """Clients that were just answered ask again within moments, and a fuller batch repays the wait."""
        while not self._can_start():
            self.changed.clear()
            await self.changed.wait()
        clock = asyncio.get_running_loop().time
        deadline = clock() + LONGEST_WAIT_SECONDS
        while len(self.jobs) < self.expected and clock() < deadline:
            self.changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self.changed.wait()
            if not self.changed.is_set():
                break

    def _next_batch(self) -> list[tuple[Job, int]]:
        model, task = self.jobs[0].model, self.jobs[0].task
        turns: deque[Job] = deque()
        others: deque[Job] = deque()
        for job in self.jobs:
            (turns if (job.model, job.task) == (model, task) else others).append(job)
        batch, room = [], min(BATCH_CHARACTERS, self.characters / model.count)
        while turns and room > 0:
            job = turns.popleft()
            batch.append((job, job.begun))
            room -= len(job.texts[job.begun]) + 1
            job.begun += 1
            if job.begun < len(job.texts):
                turns.append(job)
        self.jobs = others + turns
        return batch

    async def _work_on(self, batch: list[tuple[Job, int]], threads: ThreadPoolExecutor) -> None:
        (first, _), texts = batch[0], [job.texts[index] for job, index in batch]
        try:
            results = await asyncio.get_running_loop().run_in_executor(threads, first.model.run, first.task, texts)
            for (job, index), result in zip(batch, results, strict=True):
                job.results[index] = result
                if len(job.results) == len(job.texts) and not job.answer.done():
                    job.answer.set_result([job.results[index] for index in range(len(job.texts))])
        except Exception as error:
            for job, _ in batch:
                if not job.answer.done():
                    job.answer.set_exception(error)
        self.running -= 1
        self.expected = math.ceil(self.requests / first.model.count)  # those just answered are still counted
        self.changed.set()
