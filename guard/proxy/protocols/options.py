"""What the requests of every protocol share: how a body is validated, and the `guard` options in it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from guard import references
from guard.guarding.backend import Notes
from guard.packs.mitigation import Tuning
from guard.proxy.errors import ApiError

# A constraint makes pydantic check that the text is valid Unicode. JSON can hold half a surrogate pair.
ValidText = Annotated[str, Field(min_length=0)]
Element = TypeVar("Element")
# Validation stops at the first wrong element, since a long list of them would cost an error each.
Items = Annotated[list[Element], Field(fail_fast=True)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_MODE_OF_OPTION = {"fields": "suppress", "beta": "suppress", "alpha": "steer", "dynamic": "steer"}
_NOTES_BY_HEADER: dict[str, Notes] = {"": True, "true": True, "flagged": "flagged", "false": False}


class Body(BaseModel):
    # Unknown keys are ignored, since clients add their own. A null means that the key was not given.
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


def _as_one_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError('should be true, "flagged" or false') from None


class GuardOptions(Body):
    mode: Annotated[Items[str] | None, OneOrMore] = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    notes: Annotated[bool | Literal["flagged"], WrapValidator(_as_one_error)] = True
    fields: Annotated[Items[references.Field] | None, OneOrMore] = None
    beta: float | None = Field(default=None, ge=0, le=10)
    alpha: float | None = Field(default=None, ge=-100, le=100)
    dynamic: bool = True
    # A misspelt option would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid")

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.fields, self.beta, self.alpha, self.dynamic)

    def chosen_notes(self, headers: Mapping[str, str]) -> Notes:
        """The body overrides the header."""
        if (by_header := headers.get("x-guard-notes", "").strip().lower()) not in _NOTES_BY_HEADER:
            raise ApiError("X-Guard-Notes should be true, flagged or false.", "guard.notes")
        return self.notes if "notes" in self.model_fields_set else _NOTES_BY_HEADER[by_header]

    def require_effect(self, modes: Sequence[str], refusals: Mapping[str, str]) -> None:
        reasons = {name: f"it is for the mode {mode!r}" for name, mode in _MODE_OF_OPTION.items() if mode not in modes}
        if "off" in modes:
            reasons["threshold"] = "the mode 'off' measures no risk"
        for name, reason in {**reasons, **refusals}.items():
            if name in self.model_fields_set:
                raise ApiError(f"The option {name!r} would have no effect: {reason}.", f"guard.{name}")

    @model_validator(mode="before")
    @classmethod
    def _with_one_unknown_key(cls, options: Any) -> Any:
        """Every further unknown key would cost another error."""
        if not isinstance(options, dict):
            return options
        unknown = next((key for key in options if key not in cls.model_fields and options[key] is not None), None)
        return {key: value for key, value in options.items() if key in cls.model_fields or key == unknown}
