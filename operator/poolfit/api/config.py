"""The file `.poolfit.yaml`."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from poolfit.schema import ClosedModel

FILE_NAME = ".poolfit.yaml"


def _as_text(value: Any) -> Any:
    """What YAML reads as a number or a boolean is text to a variable."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _checked_text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must not be empty, or hold a NUL")
    return text


_Scalar = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
_Text = Annotated[str, AfterValidator(_checked_text), WithJsonSchema({"type": "string", "pattern": "\\S"})]


class Ignore(ClosedModel):
    """A finding to pass over."""

    code: _Text
    """Such as MinValuesUnsatisfied."""
    subject: _Text = "*"
    """A pattern such as Deployment/shop/*, with or without the kind."""
    reason: _Text
    """Why it may be ignored."""


class Settings(ClosedModel):
    """At the top these hold for every cluster. A cluster's own add to them, and win."""

    region: _Text | None = None
    """The cloud's region, such as eu-west-1."""
    karpenter_settings: dict[str, _Scalar] = Field(default_factory=dict)
    """Variables of Karpenter's controller, such as VM_MEMORY_OVERHEAD_PERCENT."""
    variables: dict[str, _Scalar] = Field(default_factory=dict)
    """What to put in place of each ${NAME} in the manifests."""
    helm_values: dict[_Text, tuple[_Text, ...]] = Field(default_factory=dict)
    """For a chart's folder, the values files to render it with."""
    helmfile_environment: _Text | None = None
    """The helmfile environment to render. By default all of them."""
    exclude: tuple[_Text, ...] = ()
    """Patterns for the files and folders not to read."""
    ignore: tuple[Ignore, ...] = ()
    """Findings to pass over."""

    def under(self, own: "Settings") -> "Settings":
        charts = self.helm_values.keys() | own.helm_values.keys()
        return Settings(
            region=own.region or self.region,
            karpenter_settings=self.karpenter_settings | own.karpenter_settings,
            variables=self.variables | own.variables,
            helm_values={c: self.helm_values.get(c, ()) + own.helm_values.get(c, ()) for c in charts},
            helmfile_environment=own.helmfile_environment or self.helmfile_environment,
            exclude=self.exclude + own.exclude,
            ignore=self.ignore + own.ignore,
        )


class Cluster(Settings):
    """One cluster of the repository."""

    name: _Text
    """As the output and --cluster call it."""
    paths: Annotated[tuple[_Text, ...], Field(min_length=1)]
    """Its folders and files."""


class Config(Settings):
    """How poolfit reads a repository. Paths start from this file's folder."""

    clusters: tuple[Cluster, ...] = ()
    """The repository's clusters. By default poolfit infers them from the pools in each folder."""


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(by_alias=True)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": FILE_NAME}
