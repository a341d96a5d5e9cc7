"""The keys of a lookup's table that say how its rows are matched to documents."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from inbound.settings.values import Section, TemplateText, Texts, listed

type Step = Literal["trim", "case", "strip_zeros"]


def _one_field(value: object) -> object:
    return {value: "{{ id }}"} if isinstance(value, str) else value


class JoinSettings(Section):
    id_field: str = "employeeID"
    wid_field: str = "workdayID"
    name_field: str = "fullName"
    key: Annotated[dict[str, TemplateText], BeforeValidator(_one_field, dict[str, str] | str)] = (
        Field(default={})
    )
    normalize: Annotated[list[Step], BeforeValidator(listed, list[Step] | Step)] = Field(default=[])
    pad: int = Field(default=0, ge=0, le=64)
    sensitive: bool | Texts = Field(default=False, union_mode="left_to_right")
    missing: Literal["skip", "error", "alternate", "continue"] | None = None
    multiple: Literal["skip", "error", "first", "last", "all"] = "skip"
    order_by: str | None = None
    log: TemplateText | None = None

    @property
    def keys(self) -> dict[str, str]:
        """Each field of the rows, with the template that gives a document's value for it."""
        return self.key or {self.id_field: "{{ id }}"}

    @property
    def secret_keys(self) -> dict[str, str]:
        """Those of `keys` that are `sensitive`."""
        chosen = self.keys if self.sensitive is True else self.sensitive or ()
        return {field: text for field, text in self.keys.items() if field in chosen}

    @model_validator(mode="after")
    def _strategies_agree(self) -> Self:
        if self.multiple in ("first", "last") and not self.order_by:
            raise ValueError(f'`multiple = "{self.multiple}"` needs `order_by`, a field to sort by')
        if isinstance(self.sensitive, list) and set(self.sensitive) - self.keys.keys():
            raise ValueError(f"`sensitive` is true, or some of the key's fields: {list(self.keys)}")
        if {self.id_field, self.name_field} & self.secret_keys.keys():
            raise ValueError("a `sensitive` key must be another field than the worker's ID or name")
        return self
