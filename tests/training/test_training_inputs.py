"""What a run needs when it is given nothing but a model."""

import asyncio
import json
import re
import sys
from dataclasses import replace

import pytest
import torch

from guard.cli.options import read_settings
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.hardware import weight_devices
from guard.engine.memory import require_memory
from guard.errors import UserError
from guard.evidence.records import STARTER, Record, read_records
from guard.paths import shipped_models
from tests.helpers.benchmark import reply
from tests.helpers.commands import run
from tests.helpers.mock_services import openalex_work
from training.benchmark.plan import FIRST_SURVEY, Question, plan, surveys
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.verification import Sources, verify
from training.benchmark.works import Works
from training.cli import build_parser, main
from training.pipeline.estimate import Pace, estimate
from training.pipeline.options import TrainingOptions
from training.pipeline.preparation import open_stages
from training.pipeline.sizes import SIZES
from training.rows import read_rows
from training.trials.passages import BUNDLED, read_passages

TIDES = {"title": "Tides of the Inner Sea", "authors": ["Ann Roe"], "venue": "Tidal Letters", "year": 1990}


def test_openalexs_most_cited_works_are_listed_once_and_asked_about(tiny, services, tmp_path):
    services.held["openalex"] = [openalex_work(TIDES, type="book", cited_by_count=900)]
    options = ["plan", "--model", tiny(), "--run", tmp_path, *services.options]
    assert run("citeprobe-train", *options).returncode == 0
    queries = [request["query"] for request in services.requests]
    assert (len(queries), {query["sort"] for query in queries}) == (80, {"cited_by_count:desc"})
    assert not any("search" in query["filter"] for query in queries)
    asked = {question.work for question in read_rows(tmp_path / "plan.jsonl", Question) if question.work}
    assert [(work.title, work.cited_by) for work in asked if work.source] == [(TIDES["title"], 900)]
    Works([], tmp_path / "most-cited.jsonl").fetch(services.settings(tmp_path / "cache"))
    assert len(services.requests) == 80


def test_the_works_can_be_a_catalogue(tiny, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(TIDES | {"type": "book"}))
    assert (
        run("citeprobe", "catalog", "add", tmp_path / "rows.jsonl", "--catalog", tmp_path / "catalog").returncode == 0
    )
    assert [work.title for work in Works([tmp_path / "catalog"])][len(list(read_records(STARTER))) :] == [
        TIDES["title"]
    ]
    options = ["plan", "--model", tiny(), "--run", tmp_path / "run", "--offline", "--works"]
    assert run("citeprobe-train", *options, tmp_path / "catalog").returncode == 0
    assert TIDES["title"] in (tmp_path / "run" / "plan.jsonl").read_text()
    assert "There is no catalogue in" in run("citeprobe-train", *options, tmp_path / "run").stderr


def test_each_gpu_holds_an_equal_run_of_layers_and_their_memory_adds_up(tiny, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (3 * 10**8, 0))
    cuda, family = torch.device("cuda"), Checkpoint(str(tiny())).family
    assert [device.index for device in weight_devices(cuda, 2, 4)] == [0, 0, 1, 1]
    require_memory(family, cuda, "bfloat16", 2)
    for gpus, message in ((1, "too little cuda memory"), (4, "only 2 GPUs")):
        with pytest.raises(UserError, match=message):
            require_memory(family, cuda, "bfloat16", gpus)


def test_an_outage_leaves_no_part_of_the_list_and_the_starter_list_is_read_once(services, tmp_path):
    services.scripted["openalex"] = [(200, {}, {"results": [openalex_work(TIDES)]}), (401, {}, "")]
    works = Works([STARTER], tmp_path / "most-cited.jsonl")
    with pytest.raises(UserError, match=r"refused the key.*--offline"):
        works.fetch(services.settings(tmp_path / "cache"))
    assert list(works) == list(read_records(STARTER))


@pytest.mark.parametrize("is_full", [False, True])
def test_surveys_are_checked_against_the_works_and_only_a_full_run_spends_rationed_searches(
    services, tmp_path, is_full
):
    text = '1. "Tides of the Inner Sea" by Ann Roe (1990)\n2. "Drainage Maps of Small Islands" by Ann Roe (1991)\n'
    asked = {FIRST_SURVEY: next(surveys(1))}, {FIRST_SURVEY: reply(FIRST_SURVEY, text)}
    sources = Sources(None, services.settings(tmp_path / "cache"), None, is_full)
    asyncio.run(verify(*asked, [Record(**TIDES)], sources, tmp_path / "checks.jsonl"))
    assert [check.support for check in read_rows(tmp_path / "checks.jsonl", Check)] == ["supported", "unsupported"]
    assert (len(services.asked("crossref")), len(services.asked("openalex"))) == (1, is_full)
    full = replace(sources, spends_rationed_searches=True)
    asyncio.run(verify(*asked, [], full, tmp_path / "checks.jsonl"))
    assert len(services.asked("openalex")) == 1


def test_a_run_remembers_its_size_and_inputs_and_keeps_off_other_weights_packs(tiny, tmp_path):
    def opened(*options):
        arguments = build_parser().parse_args(map(str, ["--model", tiny(), "--run", tmp_path, *options]))
        return open_stages(read_settings(TrainingOptions, arguments), "plan")

    assert opened().settings.size == SIZES["quick"]
    opened("--size", "paper", "--questions", 7, "--works", STARTER)
    settings = opened("--surveys", 0).settings
    assert (settings.size, settings.works) == (replace(SIZES["paper"], questions=7, surveys=0), [STARTER])
    assert opened("--size", "quick").settings.size == SIZES["quick"]
    with pytest.raises(UserError, match=r"other weights.*--output"):
        opened("--output", shipped_models() / "SmolLM2-360M-Instruct")
    with pytest.raises(UserError, match=r"absent\.jsonl"):
        opened("--model", "nobody/nothing", "--works", "absent.jsonl")


def test_the_papers_size_wants_a_catalogue_before_any_download():
    result = run("citeprobe-train", "--size", "paper", "--model", "nobody/nothing")
    assert (result.returncode, "catalog add dblp" in result.stderr) == (2, True)


def test_running_out_of_memory_is_one_line_that_names_the_stage(tiny, tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Decoder, "final_states", fail)
    monkeypatch.setattr(sys, "argv", ["citeprobe-train", "--model", str(tiny()), "--offline", "--run", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert capsys.readouterr().err.splitlines()[-1].startswith("error: Memory ran out in the estimate stage.")


def test_the_estimate_follows_the_pace_and_the_work_that_is_left():
    def hours(pace, questions, thinks=False):
        return [
            float(text)
            for text in re.findall(r"([\d.]+) h\b", estimate(pace, questions, SIZES["quick"], 0, thinks))[:2]
        ]

    questions = [*plan(read_records(STARTER), 3000), *surveys(50)]
    total, replies = hours(Pace(0.1, 0.2), questions)
    assert hours(Pace(0.2, 0.4), questions)[0] == pytest.approx(2 * total, abs=0.2)
    assert hours(Pace(0.1, 0.2), questions, thinks=True)[1] > 2 * replies
    assert hours(Pace(0.1, 0.2), [])[0] == pytest.approx(total - replies, abs=0.2)


def test_any_text_serves_for_perplexity_however_it_was_saved(tiny, tmp_path):
    checkpoint, path = Checkpoint(str(tiny())), tmp_path / "text.txt"
    held_out, negatives = read_passages(checkpoint, None, None)
    assert (len(held_out), len(negatives), {len(passage) for passage in held_out + negatives}) == (16, 16, {128})
    assert not any(passage in negatives for passage in held_out)
    path.write_bytes(BUNDLED.read_text().replace(". ", ".\r\n").encode("utf-8-sig"))
    assert read_passages(checkpoint, path, None) == (held_out, negatives)
    for content, message in ((b"Too short.", "300 words"), ("Café".encode("utf-16"), "Cannot read")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=message):
            read_passages(checkpoint, path, None)
    with pytest.raises(UserError, match="a title and a text"):
        read_passages(checkpoint, None, BUNDLED)
