"""Looking up one reply's references while it is being written."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace

from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.inquiry import Inquiry
from guard.evidence.sources.client import REQUEST_SECONDS
from guard.evidence.sources.failures import Unavailable
from guard.evidence.verifier import Verifier
from guard.guarding.grounding.shelf import Shelf

log = logging.getLogger(__name__)
# A request that outlives its reply goes on for this long, since its answer fills the cache or trips the breaker.
LINGER_SECONDS = REQUEST_SECONDS + 3
# Enough references to keep several services busy. The rest wait, since a riskier one may yet be written.
SEARCHES_AT_ONCE = 5
_running: set[asyncio.Task[None]] = set()


@dataclass(eq=False)
class Lookup:
    citation: Citation
    risk: float
    inquiry: Inquiry | None = None
    # The finding is set once, when the sources have answered or the time is up.
    finding: Finding | None = None


class Lookups:
    """The catalogue is asked at once. The services are rationed, so the riskiest reference goes to them first."""

    def __init__(
        self, verifier: Verifier, seconds: float, on_finding: Callable[[], None], shelf: Shelf | None = None
    ) -> None:
        """A title on the `shelf` is known to be that work's."""
        self.shelf = shelf
        self._verifier, self._seconds, self._on_finding = verifier, seconds, on_finding
        self._all: dict[str, Lookup] = {}
        # `ask` and `await_finding` fill these in a worker thread, and `dispatch` starts them on the event loop.
        self._asked: list[Lookup] = []
        self._awaited: list[Lookup] = []
        self._new: deque[Lookup] = deque()
        self._unidentified: list[Lookup] = []
        self._unsearched: list[Lookup] = []
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._timers: list[asyncio.TimerHandle] = []

    @property
    def has_catalog(self) -> bool:
        return self._verifier.catalog is not None

    def ask(self, citation: Citation, risk: float) -> Lookup:
        # Small models repeat themselves.
        if (key := repr(citation)) not in self._all:
            self._all[key] = Lookup(citation, risk)
            self._asked.append(self._all[key])
        return self._all[key]

    def await_finding(self, lookup: Lookup) -> None:
        """From now on the reply is waiting for it, so its deadline starts."""
        self._awaited.append(lookup)

    def dispatch(self) -> None:
        if self._asked:
            self._new += self._asked
            self._keep_running(self._consult_catalogs)
        if self._awaited:
            self._timers.append(asyncio.get_running_loop().call_later(self._seconds, self._give_up, self._awaited))
        self._asked, self._awaited = [], []

    def close(self) -> None:
        for pending in (self._new, self._unidentified, self._unsearched):
            pending.clear()
        for timer in self._timers:
            timer.cancel()
        for task in self._workers.values():
            if not task.done():
                task.get_loop().call_later(LINGER_SECONDS, task.cancel)

    def _keep_running(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        if work.__name__ not in self._workers or self._workers[work.__name__].done():
            task = self._workers[work.__name__] = asyncio.create_task(_logging_failure(work()))
            _running.add(task)
            task.add_done_callback(_running.discard)

    async def _consult_catalogs(self) -> None:
        while self._new:
            lookup = self._new.popleft()
            meant = self.shelf.titled(lookup.citation.values.get("title", "")) if self.shelf else None
            lookup.inquiry = await self._verifier.consult_catalogs(lookup.citation, meant)
            if self._verifier.is_done_with(lookup.inquiry):
                self._settle(lookup, lookup.inquiry.finding)
            else:
                self._unidentified.append(lookup)
        self._keep_running(self._ask_services)

    async def _ask_services(self) -> None:
        while self._unidentified or self._unsearched:
            if self._unidentified:
                batch, self._unidentified = sorted(self._unidentified, key=lambda lookup: -lookup.risk), []
                self._unsearched += batch
                await self._verifier.look_up_identifiers([lookup.inquiry for lookup in batch if lookup.inquiry])
                continue
            waiting = sorted(self._unsearched, key=_urgency, reverse=True)
            self._unsearched = waiting[SEARCHES_AT_ONCE:]
            await asyncio.gather(*map(self._search, waiting[:SEARCHES_AT_ONCE]))

    async def _search(self, lookup: Lookup) -> None:
        if lookup.inquiry and not lookup.finding:
            await self._verifier.search(lookup.inquiry)
            self._settle(lookup, lookup.inquiry.finding)

    def _give_up(self, lookups: Sequence[Lookup]) -> None:
        """What the sources have shown so far stands."""
        for lookup in lookups:
            finding = lookup.inquiry.finding if lookup.inquiry else Finding("unchecked", "")
            if finding.verdict == "unchecked":
                reason = f"The sources did not answer within {self._seconds:g} s."
                unanswered = finding.unanswered or {"the sources": Unavailable(reason)}
                finding = replace(finding, reason=reason, unanswered=unanswered)
            self._settle(lookup, finding)

    def _settle(self, lookup: Lookup, finding: Finding) -> None:
        if not lookup.finding:
            lookup.finding = finding
            self._on_finding()


def _urgency(lookup: Lookup) -> tuple[bool, float]:
    """A confirmed reference needs no search and a private one gets none, so neither waits for the others'."""
    return bool(lookup.inquiry and lookup.inquiry.settled) or "title" in lookup.citation.private, lookup.risk


async def _logging_failure(work: Coroutine[None, None, None]) -> None:
    try:
        await work
    except Exception:
        # The deadline settles what is left, and the chat goes on.
        log.exception("A look-up failed")
