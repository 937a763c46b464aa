"""Pause in the UI. Prefect only changes the run's state, so the run has to notice, save its training and leave."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.events import emit_event
from prefect.exceptions import Pause
from prefect.states import Cancelled, State

SECONDS_BETWEEN_LOOKS = 2
LEFT = "hanying.flow-run.left"  # tells the automation that the silence which follows is no death


@contextmanager
def leaving_when_paused() -> Iterator[None]:
    """Raises Prefect's `Pause` in a deployment's run once it, or the run that started it, is paused."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    run = context.flow_run
    watched = run.deployment_id and threading.current_thread() is threading.main_thread()
    try:
        with _interrupted_by_a_pause(run) if watched else nullcontext():
            yield
    except Pause:
        with get_client(sync_client=True) as client:
            state = client.read_flow_run(run.id).state
            if state and state.is_running():  # only its parent was paused, which starts it afresh on Resume
                client.set_flow_run_state(run.id, Cancelled(message="Its pipeline run was paused."), force=True)
        emit_event(LEFT, {"prefect.resource.id": f"prefect.flow-run.{run.id}"})
        raise


@contextmanager
def _interrupted_by_a_pause(run: FlowRun) -> Iterator[None]:
    over, paused = threading.Event(), list[State]()

    def watch() -> None:
        while not paused and not over.wait(SECONDS_BETWEEN_LOOKS):
            with suppress(Exception):  # the server may be away
                paused.extend(state for state in _states(run.id) if state.is_paused() or state.is_scheduled())
        if not over.is_set():
            _thread.interrupt_main()

    def interrupt(*_: object) -> None:
        raise Pause(state=paused[0]) if paused else KeyboardInterrupt

    earlier = signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=copy_context().run, args=(watch,), daemon=True).start()
    try:
        yield
    finally:
        over.set()
        signal.signal(signal.SIGINT, earlier)


def _states(run_id: UUID | None) -> Iterator[State]:
    """Of a run and of each one above it. One that is scheduled again was paused and resumed between two looks."""
    with get_client(sync_client=True) as client:
        while run_id:
            run = client.read_flow_run(run_id)
            yield from filter(None, [run.state])
            run_id = client.read_task_run(run.parent_task_run_id).flow_run_id if run.parent_task_run_id else None
