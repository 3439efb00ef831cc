"""What the requests of every protocol share: how a body is validated, and the `guard` options in it."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from guard import references
from guard.packs.mitigation import Tuning

# A constraint makes pydantic check that the text is valid Unicode. JSON can hold half a surrogate pair.
ValidText = Annotated[str, Field(min_length=0)]
Element = TypeVar("Element")
# Validation stops at the first wrong element, since a long list of them would cost an error each.
Items = Annotated[list[Element], Field(fail_fast=True)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Body(BaseModel):
    # Unknown keys are ignored, since clients add their own. A null means that the key was not given.
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class GuardOptions(Body):
    mode: Annotated[Items[str] | None, OneOrMore] = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    notes: bool = True
    fields: Annotated[Items[references.Field] | None, OneOrMore] = None
    beta: float | None = Field(default=None, ge=0, le=10)
    alpha: float | None = Field(default=None, ge=-100, le=100)
    dynamic: bool = True
    # A misspelt option would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid")

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.fields, self.beta, self.alpha, self.dynamic)

    @model_validator(mode="before")
    @classmethod
    def _with_one_unknown_key(cls, options: Any) -> Any:
        """Every further unknown key would cost another error."""
        if not isinstance(options, dict):
            return options
        unknown = next((key for key in options if key not in cls.model_fields and options[key] is not None), None)
        return {key: value for key, value in options.items() if key in cls.model_fields or key == unknown}
