"""A document that cites by key: these keys are cited, and these files define them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from guard.drafts.draft import Draft, Problem, ProblemSeverity
from guard.drafts.readers.bibtex import add_entries
from guard.errors import UserError
from guard.references.bibtex.entry import BibtexEntry
from guard.references.bibtex.library import Library


@dataclass(frozen=True)
class Mention:
    """A key or a file's name, where a document has it."""

    draft: Draft
    offset: int
    name: str
    # A key that could be a label or a handle has its entry checked, and is not missed if it has none.
    is_certain: bool = True

    def report(self, severity: ProblemSeverity, message: str, label: str | None = None) -> None:
        self.draft.problems.append(Problem(severity, message, self.offset, label))


class Manuscript:
    """A format's reader fills it with the citations and the bibliographies, and then calls `finish`."""

    def __init__(self, root: Draft, ignores_case: bool = False) -> None:
        self.root = root
        self.cites: list[Mention] = []
        self.cites_all = False
        # While something that may define keys has not been read, no key is called undefined.
        self.is_complete = True
        self._normal: Callable[[str], str] = str.lower if ignores_case else str
        self._drafts = [root]
        self._opened = {root.files.identity(root.path)}
        self._library = Library()
        self._bibtex: list[tuple[Draft, list[BibtexEntry]]] = []
        # Each draft has a copy here, with all the entries that it defines.
        self._defined: list[tuple[Draft, Draft]] = []

    @property
    def has_entries(self) -> bool:
        drafts = [*self._drafts, *(copy for _, copy in self._defined)]
        return any(draft.entries for draft in drafts) or any(entries for _, entries in self._bibtex)

    def include(self, mention: Mention, paths: Iterable[Path]) -> Draft | None:
        """The first of the paths that exists, unless it was opened before."""
        if path := next(filter(self.root.files.has, paths), None):
            return self.open(mention, path)
        # It may well be installed with the typesetter, or be made by the build.
        mention.report("notice", f"The included file {mention.name} is not here, and was skipped.")
        return None

    def open(self, mention: Mention, path: Path) -> Draft | None:
        files = self.root.files
        if (identity := files.identity(path)) in self._opened:
            return None
        self._opened.add(identity)
        try:
            opened = Draft(path, files=files)
            opened.decode(files.read(path))
            self._drafts.append(opened)
        except UserError as error:
            self.report_unreadable(mention, path, error)
            return None
        return self._drafts[-1]

    def report_unreadable(self, mention: Mention, path: Path, error: UserError) -> None:
        self.is_complete = False
        mention.report("unreadable", f"Cannot read {path}. {error}")

    def add_bibliography(self, mention: Mention, path: Path, read: Callable[[Draft], None] | None = None) -> None:
        """Without a reader, the file is BibTeX."""
        if not (draft := self.open(mention, path)):
            return
        if read is None:
            draft.is_bibtex = True
            self.add_bibtex(draft, draft.text)
            return
        try:
            self.add_defined(draft, read)
        except UserError as error:
            self.report_unreadable(mention, path, error)

    def add_bibtex(self, draft: Draft, text: str, offset: int = 0) -> None:
        self._bibtex.append((draft, self._library.add_file(text, offset)))

    def add_defined(self, draft: Draft, read: Callable[[Draft], None]) -> None:
        """The label of each entry that `read` adds is its key."""
        read(copy := replace(draft, entries=[], problems=[]))
        self._defined.append((draft, copy))

    def finish(self) -> list[Draft]:
        """Adds the cited entries and the undefined keys. Gives the root, and each other file with something to show."""
        cited = {self._normal(cite.name) for cite in self.cites}

        def is_wanted(keys: list[str]) -> bool:
            return self.cites_all or not keys or not cited.isdisjoint(map(self._normal, keys))

        self._library.inherit()
        defined = [entry.label for draft in self._drafts for entry in draft.entries if entry.label]
        for draft, entries in self._bibtex:
            defined += (key for entry in entries for key in entry.keys)
            add_entries(draft, (entry for entry in entries if is_wanted(entry.keys)))
        for draft, copy in self._defined:
            defined += (entry.label for entry in copy.entries if entry.label)
            draft.entries += (entry for entry in copy.entries if is_wanted([entry.label] if entry.label else []))
            draft.problems += (fault for fault in copy.problems if is_wanted([fault.label] if fault.label else []))
        if self.is_complete:
            self._report_undefined(set(map(self._normal, defined)))
        return [draft for draft in self._drafts if draft is self.root or draft.entries or draft.problems]

    def _report_undefined(self, known: set[str]) -> None:
        for cite in self.cites:
            if cite.is_certain and self._normal(cite.name) not in known:
                known.add(self._normal(cite.name))
                cite.report("error", "It is cited, but no entry has this key.", cite.name)
