"""Checking drafts, from their entries to a report."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from guard.drafts.accepted import accept, is_accepted, load_accepted
from guard.drafts.draft import Draft, Entry
from guard.drafts.files import DISK
from guard.drafts.fixes import Corrected, corrected
from guard.drafts.repeats import repeated_works
from guard.drafts.report import Report, entry_report, file_report, summarise
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.evidence.sources.failures import Crowded
from guard.evidence.verifier import Verifier


@dataclass(frozen=True)
class Checked:
    draft: Draft
    findings: list[tuple[Entry, Finding]]

    def open_findings(self) -> list[tuple[Entry, Finding]]:
        """The findings that say something is wrong, and that the author has not accepted."""
        accepted = load_accepted(self.draft.path.parent).findings if self.draft.files is DISK else {}
        return [pair for pair in self.findings if pair[1].accuses and not is_accepted(*pair, accepted)]


async def check(
    drafts: Sequence[Draft], verifier: Verifier, on_finding: Callable[[Draft, Entry, Finding], None] = lambda *_: None
) -> list[Checked]:
    """`on_finding` is called for every entry, as soon as its finding is final."""
    entries = [(draft, entry) for draft in drafts for entry in draft.entries]
    readable = [(draft, entry) for draft, entry in entries if not entry.error]
    findings: dict[int, Finding] = {}

    def keep(draft: Draft, entry: Entry, finding: Finding) -> None:
        findings[id(entry)] = finding
        on_finding(draft, entry, finding)

    for draft, entry in entries:
        if entry.error:
            keep(draft, entry, Finding("unchecked", entry.error))
    await verifier.verify([entry.citation for _, entry in readable], lambda index, found: keep(*readable[index], found))
    return [Checked(draft, [(entry, findings[id(entry)]) for entry in draft.entries]) for draft in drafts]


def accept_findings(results: Sequence[Checked], names: Collection[str]) -> None:
    """Each name is an entry's label, its line as in `:12`, or `all`."""
    chosen: dict[Path, list[tuple[Entry, Finding]]] = {}
    unused = set(names) - {"all"}
    for result in results:
        for entry, finding in result.findings:
            entry_names = {"all", entry.label, *(f":{number}" for number in result.draft.place(entry.start).values())}
            if finding.accuses and not entry_names.isdisjoint(names):
                chosen.setdefault(result.draft.path.parent, []).append((entry, finding))
                unused -= entry_names
    if unused:
        raise UserError(f"There is no finding to accept for: {', '.join(sorted(unused))}")
    for directory, findings in chosen.items():
        accept(directory, findings)


def corrections(results: Sequence[Checked]) -> list[Corrected]:
    """Each BibTeX file that would change, or that has a correction which cannot be written."""
    files = (corrected(result.draft, result.open_findings()) for result in results if result.draft.is_bibtex)
    return [file for file in files if file.fixes or file.refusals]


def report(results: Sequence[Checked]) -> Report:
    files = []
    unanswered: dict[str, str] = {}
    for result in results:
        still_open = {id(entry) for entry, _ in result.open_findings()}
        references = []
        for entry, finding in result.findings:
            references.append(
                entry_report(result.draft, entry, finding, finding.accuses and id(entry) not in still_open)
            )
            # The exit code must not depend on whether a shared pool happened to be busy.
            unanswered |= {
                name: str(cause) for name, cause in finding.unanswered.items() if not isinstance(cause, Crowded)
            }
        files.append(file_report(result.draft, references, repeated_works(result.draft, result.findings)))
    return summarise(files, unanswered)
