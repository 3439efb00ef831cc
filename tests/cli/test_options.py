"""Flags and variables, and the page that lists them."""

import os
import runpy
from pathlib import Path
from typing import get_args

import pytest

import training.cli
from guard import cli
from guard.cli.check import CheckSettings
from guard.cli.options import read_settings
from guard.drafts.output.formats import FORMATS
from guard.errors import UserError
from tests.helpers.paths import ROOT


@pytest.fixture
def parsed(monkeypatch):
    def parse(command, *flags, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"CITEPROBE_{name}", value)
        if command == "train":
            arguments = training.cli.build_parser().parse_args(flags)
        else:
            arguments = cli.build_parser(cli.COMMANDS).parse_args([*command.split(), *flags])
        return read_settings(arguments.settings_type, arguments)

    return parse


@pytest.mark.parametrize(
    ("command", "flags", "variable", "text", "value"),
    [
        ("check a", ["--accept", "a", ":12"], "ACCEPT", "a,:12", ("a", ":12")),
        ("check a", ["--offline"], "OFFLINE", "Yes", True),
        ("check a", ["--openalex-key", " k\n"], "OPENALEX_KEY", " k\n", "k"),
        ("check a", ["--catalog", "caf\udce9"], "CATALOG", "caf\udce9", Path("caf\udce9")),
        ("serve", ["--model", "caf\udce9"], "MODEL", "caf\udce9", "caf\udce9"),
        ("serve", ["--vllm-args=--seed 1 'a b'"], "VLLM_ARGS", "--seed 1 'a b'", ("--seed", "1", "a b")),
        ("serve", ["--allow-origin", "https://A.org/, *"], "ALLOW_ORIGIN", "https://A.org/, *", ("https://a.org", "*")),
        ("serve", ["--api-key", "null"], "API_KEY", "null", "null"),
        ("serve", ["--deadline", "0.5"], "DEADLINE", "0.5", 0.5),
        ("train", ["--works", "a,b", "c"], "WORKS", f"a,b{os.pathsep}c", (Path("a,b"), Path("c"))),
        ("train", ["--layers", "0", "3"], "LAYERS", f"0{os.pathsep}3", (0, 3)),
        ("train", ["--surveys", "0"], "SURVEYS", "0", 0),
    ],
    ids=ascii,
)
def test_a_flag_and_its_variable_give_the_same_value(parsed, command, flags, variable, text, value):
    assert getattr(parsed(command, *flags), variable.lower()) == value
    assert getattr(parsed(command, **{variable: text}), variable.lower()) == value


def test_the_command_line_wins_and_an_empty_variable_is_unset(parsed):
    settings = parsed("check a", "--accept", "b", "--format", "csv", ACCEPT="a", FORMAT="json", FAIL_ON="", FIX="")
    assert (settings.accept, settings.format, settings.fail_on, settings.fix) == (("b",), "csv", "slip", False)


@pytest.mark.parametrize(
    ("flag", "text", "expected"),
    [
        ("--port", "eighty", "should be a whole number"),
        ("--batch-size", "0", "should be greater than 0"),
        ("--drain", "nan", "should be less than or equal to 3600"),
        ("--engine", "steam", "should be 'transformers' or 'vllm'"),
        ("--upstream-key", "top secret", "should be ASCII, without spaces"),
        ("--openalex-key", "sécret", "should be ASCII, without spaces"),
        ("--contact", "me", "should be an e-mail address"),
        ("--vllm-args", "'open", "should be quoted as in a shell"),
    ],
)
def test_a_bad_value_is_one_line_that_does_not_repeat_it(citeprobe, monkeypatch, flag, text, expected):
    from_flag = citeprobe("serve", flag, text)
    monkeypatch.setenv(variable := "CITEPROBE_" + flag[2:].replace("-", "_").upper(), text)
    from_variable = citeprobe("serve")
    assert (from_flag.code, from_flag.err) == (2, f"error: {flag} {expected}.\n")
    assert (from_variable.code, from_variable.err) == (2, f"error: {variable} {expected}.\n")


def test_a_bad_variable_breaks_only_the_commands_that_have_its_option(parsed):
    assert parsed("check a", ENGINE="steam", NO_API_KEY="perhaps", LAYERS="top").format == "text"
    with pytest.raises(UserError, match="CITEPROBE_LAYERS should be a whole number"):
        parsed("train", "--engine", "vllm")


def test_settings_do_not_show_their_keys(parsed):
    variables = dict.fromkeys(["API_KEY", "UPSTREAM_KEY", "OPENALEX_KEY", "SEARCH_KEY"], "hunter2")
    assert "hunter2" not in repr([parsed("serve", **variables), parsed("train")])


def test_every_format_can_be_chosen():
    assert set(get_args(CheckSettings.model_fields["format"].annotation)) == {"text", *FORMATS}


def test_the_page_of_options_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs/generate_options.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "Run python docs/generate_options.py"
