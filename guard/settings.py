"""Declaring options. Each is one field, which gives it its flag, its variable and its line in the help."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, create_model, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from guard.errors import UserError

PREFIX = "CITEPROBE_"
# pydantic's words for these errors are a programmer's.
_EXPECTED = {
    "bool_parsing": "should be true or false",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
}


@dataclass(frozen=True)
class Option:
    """Documents a field, as in `port: Annotated[int, Option("the port to listen on", "PORT")] = 8000`."""

    help: str
    # What stands for the value in the help. A switch, or a choice among a few words, needs none.
    placeholder: str | None = None
    # Given where the flag takes several values, which this parts in its variable.
    separator: str | None = None
    # The default in words, where the field's value would not explain it.
    default_text: str | None = None


class Options(BaseSettings):
    """A value that is not given comes from CITEPROBE_<OPTION>, or else is the default."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        enable_decoding=False,
        validate_default=False,
        hide_input_in_errors=True,
        frozen=True,
        defer_build=True,
    )

    @classmethod
    def load(cls, **given: Any) -> Self:
        """A bad value is a UserError that names its flag or variable, but not the value, which may be a key."""
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            expected = _EXPECTED.get(problem["type"], re.sub("^(?:Input|Value error,) ", "", problem["msg"]))
            raise UserError(f"{flag_of(name) if name in given else variable_of(name)} {expected}.") from None

    @classmethod
    def option(cls, name: str) -> Option:
        [option] = (note for note in cls.model_fields[name].metadata if isinstance(note, Option))
        return option

    @field_validator("*", mode="before")
    @classmethod
    def _split_list(cls, value: Any, info: ValidationInfo) -> Any:
        separator = cls.option(info.field_name or "").separator
        return value.split(separator) if separator and isinstance(value, str) else value


Extended = TypeVar("Extended", bound=Options)


def with_options(fields: Mapping[str, Any]) -> Callable[[type[Extended]], type[Extended]]:
    """A class decorator that adds options which come from a table. Each is an annotation and a default."""
    return lambda base: create_model(
        base.__name__, __base__=base, __module__=base.__module__, __doc__=base.__doc__, **fields
    )


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable_of(name: str) -> str:
    return PREFIX + name.upper()


def fit_for_header(text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"[!-~]+", text := text.strip()):
        raise ValueError("should be ASCII, without spaces")
    return text


Positive = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
ServiceKey = Annotated[str | None, AfterValidator(fit_for_header), Field(repr=False)]
