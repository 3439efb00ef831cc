import io

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement
from docx.oxml.ns import nsdecls

from tests.helpers.drafts import FOREST_LINE, MEMORY_LINE, is_all_correct
from tests.helpers.reports import values


def test_word_with_its_own_numbering_and_a_content_control(check):
    document = docx.Document()
    document.add_paragraph("Trees are useful (Breiman, 2001).")
    document.add_heading("Bibliography")
    document.add_paragraph(FOREST_LINE, "List Number")
    paragraph = document.add_paragraph(MEMORY_LINE, "List Number")._p
    paragraph.addprevious(control := OxmlElement("w:sdt"))
    control.append(content := OxmlElement("w:sdtContent"))
    content.append(paragraph)
    document.save(saved := io.BytesIO())
    references = check(saved.getvalue(), "paper.docx").references
    assert is_all_correct(references)
    assert [reference["label"] for reference in references] == ["1", "2"]


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_words_notes_are_read_and_so_is_its_bibliography(check, kind):
    def authors():
        document.save(saved := io.BytesIO())
        return [values(reference)["authors"] for reference in check(saved.getvalue(), "paper.docx").references]

    texts = ["", 'Leo Breiman, "Random Forests," Machine Learning 45, no. 1 (2001): 5-32.', "Ibid., 7.", "My thanks to the library"]  # fmt: skip
    notes = "".join(f"<w:{kind}><w:p><w:r><w:t> {text}</w:t></w:r></w:p></w:{kind}>" for text in [*texts, FOREST_LINE])
    xml = f"<w:{kind}s {nsdecls('w')}>{notes}</w:{kind}s>"
    document = docx.Document()
    document.add_paragraph("Trees are useful")
    part = Part(PackURI(f"/word/{kind}s.xml"), getattr(CONTENT_TYPE, f"WML_{kind.upper()}S"), xml.encode())
    document.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))
    assert authors() == ["Leo Breiman"] * 2
    document.add_heading("Bibliography")
    document.add_paragraph(FOREST_LINE)
    assert authors() == ["Leo Breiman"] * 3
