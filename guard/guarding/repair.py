"""`repair` mode: correcting, withdrawing or marking each reference before the client sees it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from guard.evidence.finding import Finding
from guard.guarding.notes import WITHDRAWN, notice
from guard.guarding.report import ChatReference
from guard.guarding.rewriter import Rewriter
from guard.references import Field, Reference, Written
from guard.references.editing.correction import Correction, Edit
from guard.references.editing.corrector import changes
from guard.references.editing.schemas import SchemaLimits
from guard.references.editing.withdrawal import before_separator, notice_place, without_json, without_text

_NEXT = re.compile(r'"?\s*([^\s"])')


class Repairer:
    def __init__(self, notes: bool, is_json: bool, schema: Mapping[str, Any] | None) -> None:
        self._notes, self._is_json, self._rewriter = notes, is_json, Rewriter()
        self._limits = SchemaLimits(schema) if schema else None

    def needs_more(self, reference: Reference, source: str) -> bool:
        """Whether an element of an array is its last is known only from what follows."""
        return reference.syntax == "json" and not _NEXT.match(source, reference.end)

    def release(self, source: str, settled: int | None) -> str:
        """Gives more of the output. No reference is still to come before `settled`, or at all when that is None."""
        self._rewriter.copy(source, len(source) if settled is None else before_separator(source, settled))
        return self._rewriter.take()

    def repair(self, reference: Reference, report: ChatReference, finding: Finding, source: str) -> ChatReference:
        """Takes the references in order. Gives the report with the offsets and the text that the client gets."""
        rewriter = self._rewriter
        # A reply that is one JSON string reads as prose, and a quotation mark would end it.
        is_editable = reference.syntax == "json" or not self._is_json
        if is_editable and finding.may_withdraw and self._withdraw(reference, report, source):
            return report
        if is_editable and finding.correction:
            for name in self._correct(reference, finding.correction, source):
                report.fields[name].original = report.fields[name].text
        if self._notes and not reference.is_code and (text := notice(report)):
            judged = {name: Written(field.text, field.start, field.end) for name, field in report.fields.items()}
            end = notice_place(replace(reference, fields=judged), source) if judged else reference.end
            end = max(end, rewriter.position)
            rewriter.apply(source, Edit(end, end, text))
        rewriter.copy(source, reference.end)
        report.start, report.end = rewriter.moved(report.start, report.end)
        for field in report.fields.values():
            field.start, field.end = rewriter.moved(field.start, field.end)
            field.text = rewriter.output[field.start : field.end]
        return report

    def _correct(self, reference: Reference, correction: Correction, source: str) -> set[Field]:
        found = changes(reference, correction, source)
        edits = [change.edit for change in found]
        is_too_late = any(edit.start < self._rewriter.position for edit in edits)
        if is_too_late or (self._limits and not self._limits.allow_edits(reference, edits, source)):
            return set()
        for edit in edits:
            self._rewriter.apply(source, edit)
        return {change.field for change in found}

    def _withdraw(self, reference: Reference, report: ChatReference, source: str) -> bool:
        edit: Edit | None
        if reference.syntax == "json":
            edit = without_json(reference, source, self._rewriter.position)
            edit = self._limits.withdrawal(reference, edit, source) if self._limits else edit
        else:
            edit = without_text(reference, source, WITHDRAWN if self._notes and not reference.is_code else "")
        if not edit or not self._rewriter.apply(source, edit):
            return False
        report.start = report.end = len(self._rewriter.output) - len(edit.text)
        for field in report.fields.values():
            field.original, field.text, field.start, field.end = field.text, "", report.start, report.start
        return True
