"""Joining concurrent requests into batches, which one thread works through."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WAITING_REQUESTS = 512
MAX_WAITING_CHARACTERS = 200_000
BATCH_CHARACTERS = 4_000
QUIET_SECONDS = 0.002  # a batch starts once all are back, or no request has come for this long,
LONGEST_WAIT_SECONDS = 0.03  # or after this long


class OverloadedError(Exception):
    """More is waiting than the server can finish soon."""


@dataclass(eq=False)
class Job:
    work: Callable[[list[str]], Sequence[Any]]
    texts: deque[str]  # those not yet begun
    answer: asyncio.Future[list[Any]]
    results: list[Any] = field(default_factory=list)


class Batcher:
    """Requests with equal `work` share a call of it. They take turns, so a short one overtakes a long one."""

    def __init__(self) -> None:
        self.jobs: deque[Job] = deque()
        self.requests = self.characters = 0  # accepted and not yet answered
        self.arrived = asyncio.Event()

    async def submit(self, work: Callable[[list[str]], Sequence[T]], texts: list[str]) -> list[T]:
        """The results of `work`, one for each text."""
        if not texts:
            return []
        characters = sum(map(len, texts)) + len(texts)
        if self.requests >= MAX_WAITING_REQUESTS or self.characters + characters > MAX_WAITING_CHARACTERS:
            raise OverloadedError
        job = Job(work, deque(texts), asyncio.get_running_loop().create_future())
        self.jobs.append(job)
        self.arrived.set()
        self.requests, self.characters = self.requests + 1, self.characters + characters
        try:
            return await job.answer
        finally:
            self.requests, self.characters = self.requests - 1, self.characters - characters

    async def run(self) -> None:
        expected = 0
        with ThreadPoolExecutor(1, "translate") as thread:
            while True:
                await self._gather(expected)
                await self._work_on(self._next_batch(), thread)
                expected = self.requests  # those just answered are still counted

    async def _gather(self, expected: int) -> None:
        """Clients that were just answered ask again within moments, and a fuller batch repays the wait."""
        while not self.jobs:
            self.arrived.clear()
            await self.arrived.wait()
        clock = asyncio.get_running_loop().time
        deadline = clock() + LONGEST_WAIT_SECONDS
        while len(self.jobs) < expected and clock() < deadline:
            self.arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self.arrived.wait()
            if not self.arrived.is_set():
                break

    def _next_batch(self) -> list[tuple[Job, str]]:
        work = self.jobs[0].work
        turns = deque(job for job in self.jobs if job.work == work)
        others = deque(job for job in self.jobs if job.work != work)
        batch, characters = [], 0
        while turns and characters < BATCH_CHARACTERS:
            job = turns.popleft()
            text = job.texts.popleft()
            batch.append((job, text))
            characters += len(text) + 1
            if job.texts:
                turns.append(job)
        self.jobs = others + turns
        return batch

    async def _work_on(self, batch: list[tuple[Job, str]], thread: ThreadPoolExecutor) -> None:
        jobs, texts = [job for job, _ in batch], [text for _, text in batch]
        try:
            results = await asyncio.get_running_loop().run_in_executor(thread, jobs[0].work, texts)
            for job, result in zip(jobs, results, strict=True):
                job.results.append(result)
        except Exception as error:
            for job in jobs:
                if not job.answer.done():
                    job.answer.set_exception(error)
        for job in jobs:
            if not job.texts and not job.answer.done():
                job.answer.set_result(job.results)
        self.jobs = deque(job for job in self.jobs if not job.answer.done())
