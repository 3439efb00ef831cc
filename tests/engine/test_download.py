"""Getting a model by its name, from a hub that fails at each step in turn."""

import shutil

import pytest
from huggingface_hub import constants, hf_api, hf_hub_download, snapshot_download

from guard.engine.checkpoint import Checkpoint
from guard.engine.starting import EngineSettings
from guard.errors import UserError
from tests.helpers.commands import run, serving
from tests.helpers.mock_hub import MODEL, MockHub
from tests.helpers.paths import ROOT

FAILURES = ["/api/", "tokenizer.json", "chat_template.jinja", "model.safetensors"]


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    with MockHub() as server:
        server.publish(tiny())
        for name, value in {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "cache")}.items():
            monkeypatch.setenv(name, value)
        # In this process, the client has already read the environment.
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        yield server
        server.shutdown()


@pytest.fixture
def revised(tiny, tmp_path):
    """Another revision, which shares no file that matters with the first."""
    folder = shutil.copytree(tiny(num_hidden_layers=2), tmp_path / "revised")
    for name in ("tokenizer.json", "chat_template.jinja"):
        (folder / name).write_text((folder / name).read_text() + "\n")
    return folder


def test_the_name_is_resolved_once_and_a_newer_revision_is_fetched(hub, revised):
    hub.files["pytorch_model.bin"] = hub.files["onnx/config.json"] = b"unwanted"
    assert {path.name for path in Checkpoint(MODEL).directory.iterdir()} == {path.name for path in revised.iterdir()}
    assert {path for path in hub.paths if "main" in path.split("/")} == {f"/{MODEL}/resolve/main/config.json"}
    assert hub.publish(revised) == Checkpoint(MODEL).directory.name


@pytest.mark.parametrize("failure", FAILURES)
def test_a_download_that_stops_is_called_incomplete_and_resumes(hub, failure):
    hub.refused = [failure]
    with pytest.raises(UserError, match=f"The download of {MODEL} is incomplete.*403"):
        Checkpoint(MODEL)
    hub.refused = [MODEL]
    with pytest.raises(UserError, match="incomplete"):
        Checkpoint(MODEL)
    hub.refused = []
    assert Checkpoint(MODEL).directory.name == hub.commit


@pytest.mark.parametrize("failure", [MODEL, *FAILURES])
def test_a_whole_copy_is_used_with_its_own_config_when_a_newer_one_cannot_be_had(hub, revised, failure):
    whole = Checkpoint(MODEL).directory
    hub.publish(revised)
    hub.refused = [failure]
    checkpoint = Checkpoint(MODEL)
    assert (checkpoint.directory, checkpoint.config.num_hidden_layers) == (whole, 3)


def test_a_copy_that_another_program_left_without_an_optional_file_is_passed_over(hub, revised):
    whole = Checkpoint(MODEL).directory
    hub.publish(revised)
    snapshot_download(MODEL, ignore_patterns="generation_config.json")
    hub.refused = [MODEL]
    assert Checkpoint(MODEL).directory == whole


def test_serve_starts_offline_beside_a_revision_that_has_only_its_config(hub, revised):
    Checkpoint(MODEL)
    hub.publish(revised)
    hf_hub_download(MODEL, "config.json")
    with serving("--model", MODEL) as client:
        assert client.models.list().data[0].id == MODEL


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (b'{"model_type": "gemma3"}', "architecture 'gemma3'"),
        (b'{"model_type": "qwen2", "num_hidden_layers": 10000}', "too little cpu memory"),
    ],
)
def test_a_model_that_cannot_be_run_has_only_its_config_downloaded(hub, config, message):
    hub.files["config.json"] = config
    with pytest.raises(UserError, match=message):
        Checkpoint(MODEL, EngineSettings(device="cpu").require_room)
    assert {path.rpartition("/")[2] for path in hub.paths if MODEL in path} == {"config.json"}


def test_weights_in_another_format_are_not_called_an_incomplete_download(hub):
    hub.files["pytorch_model.bin"] = hub.files.pop("model.safetensors")
    with pytest.raises(UserError, match="the only format"):
        Checkpoint(MODEL)


def test_the_shards_are_those_that_the_index_names(hub, tiny):
    hub.files["layers-0.safetensors"] = hub.files["consolidated.safetensors"] = hub.files.pop("model.safetensors")
    hub.files["model.safetensors.index.json"] = b'{"weight_map": {"model.norm.weight": "layers-0.safetensors"}}'
    checkpoint = Checkpoint(MODEL)
    assert [path.name for path in checkpoint.directory.glob("*.safetensors")] == ["layers-0.safetensors"]
    assert checkpoint.fingerprint == Checkpoint(str(tiny())).fingerprint


def test_a_folder_without_its_tokenizer_is_called_incomplete(tiny, tmp_path):
    (shutil.copytree(tiny(), tmp_path / "model") / "tokenizer.json").unlink()
    with pytest.raises(UserError, match=r"incomplete: it lacks tokenizer\.json"):
        Checkpoint(str(tmp_path / "model"))


@pytest.mark.parametrize("status", [403, 404, 400])
def test_only_a_refusal_skips_a_test_and_the_run_ends_by_saying_so(hub, tmp_path, status):
    hub.status = status
    (tests := tmp_path / "test_models.py").write_text(
        "from tests.helpers.real_models import first_available\n"
        "def test_one(): first_available('someone/other')\n"
        f"def test_either(): assert first_available('someone/other', '{MODEL}') == '{MODEL}'\n"
    )
    result = run("pytest", "-n1", "-p", "tests.helpers.real_models", tests, PYTHONPATH=str(ROOT), HF_HUB_OFFLINE="0")
    summary = result.stdout.partition("models that the hub refused")[2]
    if status == 400:
        assert ("2 failed" in result.stdout, summary) == (True, "")
    else:
        assert all(part in summary for part in ("someone/other: ", "::test_one", "1 passed, 1 skipped"))
