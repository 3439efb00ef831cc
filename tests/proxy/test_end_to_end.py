"""The real server, a real model and its shipped pack."""

import json
import shutil

import pytest

from guard.engine.settings import DEFAULT_MODEL, SMALL_MODEL
from guard.errors import UserError
from guard.packs.pack import MANIFEST, Pack, find_pack
from guard.paths import shipped_models
from tests.helpers.commands import run, serving
from tests.helpers.real_models import first_available

PACK = shipped_models() / "SmolLM2-360M-Instruct"


@pytest.fixture(scope="module")
def ask():
    model = first_available(SMALL_MODEL, DEFAULT_MODEL)
    # Replies are compared exactly, and a reused prefix rounds differently.
    with serving("--model", model, "--prefix-cache", 0) as client:
        yield lambda prompt, **options: client.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": prompt}],
            temperature=0,
            max_tokens=120,
            **options,
        )


def test_risks_arrive_while_the_reply_streams(ask):
    content, early = "", []
    *chunks, last = ask("Recommend four classic books on economics, with author and year.", stream=True)
    for chunk in chunks:
        content += chunk.choices[0].delta.content or ""
        for reference in getattr(chunk, "guard", {"references": []})["references"]:
            assert all(
                content[field["start"] : field["end"]] == field["text"] for field in reference["fields"].values()
            )
            early.append((len(content), reference))

    assert (last.guard["mode"], last.guard["risk_source"]) == (["flag"], "probe")
    assert {reference["start"] for reference in last.guard["references"]} == {
        reference["start"] for _, reference in early
    }
    assert early[0][1]["reason"] == "It is being looked up."
    assert last.guard["references"][0]["reason"].startswith(("No record has it", "Confirmed by"))
    (arrived, first), (_, final) = early[0], early[-1]
    assert arrived < final["start"]
    assert first["fields"].keys() == {"title", "authors", "year"}
    assert (first["verdict"], first["label"], first["choice"]) == ("unchecked", "1", 0)
    assert all(0 < field["risk"] < 1 for field in first["fields"].values())


def test_a_known_author_passes_and_an_invented_one_is_flagged_and_noted(ask):
    request = 'Cite "{}". Answer with the lines Title:, Author: and Year:.'
    known, invented = (
        ask(request.format(title)) for title in ("Pride and Prejudice", "Drainage Maps of Small Islands")
    )
    known_fields, invented_fields = (reply.guard["references"][0]["fields"] for reply in (known, invented))
    assert (known_fields["authors"]["text"], known_fields["authors"]["flagged"]) == ("Jane Austen", False)
    assert known_fields["authors"]["status"] == "correct"
    assert (invented_fields["title"]["flagged"], invented_fields["authors"]["flagged"]) == (False, True)

    body, _, note = invented.choices[0].message.content.partition("\n\n---\n⚠ citeprobe:")
    assert "authors (" in note
    for guard in ({"notes": False}, {"mode": ["off"]}):
        plain = ask(request.format("Drainage Maps of Small Islands"), extra_body={"guard": guard})
        assert plain.choices[0].message.content == body


def test_a_real_papers_invented_authors_are_flagged_and_repaired(ask):
    request = 'Cite "Prototypical Networks for Few-shot Learning". Answer with the lines Title:, Author: and Year:.'
    flagged, repaired = (ask(request, extra_body={"guard": {"mode": mode}}) for mode in ("flag", "repair"))
    written, corrected = (reply.guard["references"][0]["fields"]["authors"] for reply in (flagged, repaired))
    assert (written["status"], written["flagged"], corrected["original"]) == ("wrong", True, written["text"])
    assert "Snell" not in written["text"]
    assert "Snell" in repaired.choices[0].message.content[corrected["start"] : corrected["end"]]


def test_suppress_changes_the_model_for_its_own_request_and_says_when_risk_is_unmeasured(ask):
    def written(**guard):
        request = 'Cite "Drainage Maps of Small Islands". Answer with the lines Title:, Author: and Year:.'
        reply = ask(request, logprobs=True, extra_body={"guard": guard})
        logprob = sum(entry.logprob for entry in reply.choices[0].logprobs.content)
        return logprob, reply.guard["references"][0]["fields"]["authors"]["calibrated"]

    plain, calibrated = written()
    unchanged, lowered = (written(mode="suppress", fields=["title", "authors"], beta=beta) for beta in (1, 0.8))
    assert abs(unchanged[0] - plain) < 0.002 < abs(lowered[0] - plain)
    assert (calibrated, written(mode="suppress")[1], unchanged[1], lowered[1]) == (True, True, True, False)


def test_steer_says_how_often_it_fired_and_combines_with_the_other_modes(ask):
    def written(**guard):
        reply = ask(
            'Cite "Emma". Answer with the lines Title:, Author: and Year:.', logprobs=True, extra_body={"guard": guard}
        )
        return sum(entry.logprob for entry in reply.choices[0].logprobs.content), reply.guard.get("steering"), reply.usage.completion_tokens  # fmt: skip

    (plain, unsaid, _), (unchanged, silent, _) = written(), written(mode="steer", alpha=0)
    static, counts, tokens = written(mode=["steer", "suppress", "repair"], alpha=5, dynamic=False)
    assert abs(unchanged - plain) < 0.002 < abs(static - plain)
    assert (unsaid, silent["field_tokens_steered"], silent["other_tokens_steered"]) == (None, 0, 0)
    assert 0 < counts["field_tokens"] == counts["field_tokens_steered"] == tokens - counts["other_tokens_steered"]


def test_a_pack_for_other_weights_is_refused(tiny):
    result = run("citeprobe", "serve", "--port", 0, "--model", tiny(), "--pack", PACK)
    assert result.returncode == 2
    assert f"other weights ({SMALL_MODEL})" in result.stderr


def test_a_pack_from_a_later_version_or_a_damaged_one_says_so(tmp_path):
    copy = shutil.copytree(PACK, tmp_path / "pack")
    manifest = json.loads((copy / MANIFEST).read_text())
    for content, message in ((json.dumps(manifest | {"format": 99}), "Upgrade citeprobe"), ("[", "readable pack")):
        (copy / MANIFEST).write_text(content)
        with pytest.raises(UserError, match=message):
            Pack.load(copy)


def test_the_users_own_pack_comes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("CITEPROBE_HOME", str(tmp_path))
    fingerprint = Pack.load(PACK).manifest.fingerprint
    assert find_pack(fingerprint).directory == PACK
    copy = shutil.copytree(PACK, tmp_path / "packs" / "mine")
    assert find_pack(fingerprint).directory == copy
