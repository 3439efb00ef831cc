"""From a class of settings to a command's flags, and from the parsed flags back to settings."""

import argparse
import inspect
from typing import Any, Literal, TypeVar, get_args, get_origin

from guard.settings import Options, flag_of

LoadedOptions = TypeVar("LoadedOptions", bound=Options)


def add_options(parser: argparse.ArgumentParser, settings_type: type[Options]) -> None:
    """The flags only collect text. The settings check it, so that a flag and its variable obey the same rules."""
    parser.set_defaults(settings_type=settings_type)
    for name in option_names(settings_type):
        option, default = settings_type.option(name), default_text(settings_type, name)
        form: dict[str, Any] = {"action": "store_true"}
        if settings_type.model_fields[name].annotation is not bool:
            form = {"metavar": placeholder(settings_type, name), "nargs": "+" if option.separator else None}
        help_text = f"{option.help} (default: {default})" if default else option.help
        parser.add_argument(flag_of(name), help=help_text.replace("%", "%%"), default=argparse.SUPPRESS, **form)


def read_settings(settings_type: type[LoadedOptions], arguments: argparse.Namespace) -> LoadedOptions:
    given = {name: value for name, value in vars(arguments).items() if name in settings_type.model_fields}
    return settings_type.load(**given)


def option_names(settings_type: type[Options]) -> list[str]:
    """The command's own options come before those that it inherits."""
    declared = dict.fromkeys(name for base in settings_type.__mro__ for name in inspect.get_annotations(base))
    return [name for name in declared if name in settings_type.model_fields]


def placeholder(settings_type: type[Options], name: str) -> str | None:
    annotation = settings_type.model_fields[name].annotation
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal:
            return "{" + ",".join(get_args(kind)) + "}"
    return settings_type.option(name).placeholder


def default_text(settings_type: type[Options], name: str) -> str | None:
    default = settings_type.model_fields[name].default
    return settings_type.option(name).default_text or (str(default) if default else None)
