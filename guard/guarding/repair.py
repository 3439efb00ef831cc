"""Correcting, withdrawing or marking each reference before the client sees it, under `repair` and `abstain`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from guard.evidence.spans import Span
from guard.guarding.backend import Notes
from guard.guarding.events import Splice
from guard.guarding.notes import LEFT_OUT, WITHDRAWN, Standing, mark
from guard.guarding.report import ChatReference
from guard.guarding.rewriter import Rewriter
from guard.references import Reference, Written
from guard.references.editing.correction import Correction, Edit
from guard.references.editing.corrector import changes
from guard.references.editing.descriptions import description_end
from guard.references.editing.schemas import SchemaLimits
from guard.references.editing.withdrawal import before_separator, notice_place, without_json, without_text

_NEXT = re.compile(r'"?\s*([^\s"])')


class Repairer:
    """In its methods, `following` is the offset before which no later reference starts."""

    def __init__(self, notes: Notes, is_json: bool, schema: Mapping[str, Any] | None, withdraws: bool) -> None:
        self._notes, self._is_json, self._withdraws, self._rewriter = notes, is_json, withdraws, Rewriter()
        self._limits = SchemaLimits(schema) if schema else None

    @property
    def output(self) -> str:
        return self._rewriter.output

    @property
    def splices(self) -> list[Splice]:
        return self._rewriter.splices

    def needs_more(self, reference: Reference, may_go: bool, source: str, following: int) -> bool:
        """Only what follows shows whether an element of an array is its last, and where a description ends."""
        if reference.syntax == "json":
            return not _NEXT.match(source, reference.end)
        if not may_go:
            return False
        end, is_final = description_end(reference, source, len(source))
        return not is_final or following < end

    def place_of(self, span: Span, text: str) -> Span | None:
        """Where some of the model's text is in the output, unless it has been changed."""
        start, end = self._rewriter.moved(*span)
        return Span(start, end) if self._rewriter.output[start:end] == text else None

    def release(self, source: str, settled: int | None) -> str:
        """Gives more of the output. No reference is still to come before `settled`, or at all when that is None."""
        self._rewriter.copy(source, len(source) if settled is None else before_separator(source, settled))
        return self._rewriter.take()

    def repair(self, reference: Reference, standing: Standing, source: str, following: int) -> Standing:
        """Takes the references in order, as the next two methods do."""
        rewriter, report, finding = self._rewriter, standing.report, standing.finding
        if finding.may_withdraw and self._withdraw(reference, report, source, following, WITHDRAWN):
            return standing
        if self._is_editable(reference) and finding.correction:
            edits = self._correct(reference, finding.correction, source)
            for value in report.values.values():
                if value.status == "wrong" and any(edit.start < value.end and value.start < edit.end for edit in edits):
                    value.original = value.text
        if self._notes and not reference.is_code and (text := mark(standing, self._notes)):
            judged = {name: Written(field.text, field.start, field.end) for name, field in report.fields.items()}
            end = notice_place(replace(reference, fields=judged), source) if judged else reference.end
            end = max(end, rewriter.position)
            standing = replace(standing, is_marked=rewriter.apply(source, Edit(end, end, text)))
        self.pass_on(reference, report, source)
        return standing

    def leave_out(self, reference: Reference, report: ChatReference, source: str, following: int) -> bool:
        """False if the reply's format cannot do without it."""
        return self._withdraw(reference, report, source, following, LEFT_OUT)

    def pass_on(self, reference: Reference, report: ChatReference, source: str) -> None:
        """Gives the report the offsets and the text that the client gets."""
        rewriter = self._rewriter
        rewriter.copy(source, reference.end)
        report.start, report.end = rewriter.moved(report.start, report.end)
        for value in report.values.values():
            value.start, value.end = rewriter.moved(value.start, value.end)
            value.text = rewriter.output[value.start : value.end]
        # A new venue takes the old one's volume and pages out.
        report.details = {name: detail for name, detail in report.details.items() if detail.text}

    def _is_editable(self, reference: Reference) -> bool:
        """A reply that is one JSON string reads as prose, and a quotation mark would end it."""
        return reference.syntax == "json" or not self._is_json

    def _correct(self, reference: Reference, correction: Correction, source: str) -> list[Edit]:
        edits = [change.edit for change in changes(reference, correction, source)]
        is_too_late = any(edit.start < self._rewriter.position for edit in edits)
        if is_too_late or (self._limits and not self._limits.allow_edits(reference, edits, source)):
            return []
        for edit in edits:
            self._rewriter.apply(source, edit)
        return edits

    def _withdraw(self, reference: Reference, report: ChatReference, source: str, following: int, notice: str) -> bool:
        if not (self._withdraws and self._is_editable(reference)):
            return False
        if reference.syntax == "json":
            edit = without_json(reference, source, self._rewriter.position)
            edit = self._limits.withdrawal(reference, edit, source) if self._limits and edit else edit
        else:
            edit = without_text(reference, source, notice if self._notes and not reference.is_code else "")
            if edit.end >= reference.end:
                edit = edit._replace(end=max(edit.end, description_end(reference, source, following)[0]))
        if not edit or not self._rewriter.apply(source, edit):
            return False
        report.original = source[edit.start : edit.end].strip(" ,\n")
        report.start = report.end = len(self._rewriter.output) - len(edit.text)
        for field in report.values.values():
            field.original, field.text, field.start, field.end = field.text, "", report.start, report.start
        return True
