"""Finding and checking `.poolfit.yaml`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from poolfit.api.config import FILE_NAME, Config, Settings
from poolfit.api.output.errors import InputError
from poolfit.cluster.records.karpenter import KarpenterSettings, parse_settings
from poolfit.cluster.regions import checked_region
from poolfit.findings.registry import CODES
from poolfit.schema import Document, FieldError, InvalidObject, parse, suggestion
from poolfit.sources.documents import parse_documents, text_of
from poolfit.sources.tree.installers.installed import tops_of


class InvalidConfigError(Exception):
    """Nothing is judged by a file that says something else than was meant."""

    def __init__(self, *errors: InputError) -> None:
        self.errors = errors


@dataclass(frozen=True, slots=True)
class ConfigFile:
    name: str = FILE_NAME
    content: Config = field(default_factory=Config)

    def path(self, written: str) -> str:
        return os.path.normpath(Path(self.name).parent / written)

    def moved(self, folder: str, other: str) -> "ConfigFile | None":
        """From one revision to another, without the paths that it lacks. None unless it is in the first."""
        inside = os.path.relpath(os.path.realpath(self.name), os.path.realpath(folder))
        if inside.startswith(os.pardir) or not os.path.isfile(self.name):
            return None
        moved = replace(self, name=os.path.join(other, inside))

        def present(paths: Iterable[str]) -> tuple[str, ...]:
            return tuple(path for path in paths if os.path.exists(moved.path(path)))

        def fitted(settings: Settings, **more: object) -> Any:
            values = {chart: present(files) for chart, files in settings.helm_values.items()}
            return settings.model_copy(update={"helm_values": values, **more})

        clusters = [fitted(c, paths=present(c.paths)) for c in self.content.clusters if present(c.paths)]
        return replace(moved, content=fitted(self.content, clusters=tuple(clusters)))


def find_config(stated: str | None, paths: Sequence[str]) -> ConfigFile:
    """The one stated, else that of a named folder or its repository, else the current folder's."""
    if stated:
        return _read(stated)
    reals = {path: Path(os.path.realpath(path)) for path in paths if os.path.isdir(path)}
    folders = [
        Path(p, os.path.relpath(top, real)) for p, real in reals.items() for top in tops_of(real, [real])
    ]
    files = (folder / name for folder in (*folders, Path()) for name in (FILE_NAME, ".poolfit.yml"))
    return next((_read(os.path.normpath(file)) for file in files if os.path.isfile(file)), ConfigFile())


def karpenter_settings_of(settings: Settings) -> KarpenterSettings:
    """Raises ValueError."""
    parsed = parse_settings(f"{name}={value}" for name, value in settings.karpenter_settings.items())
    return KarpenterSettings.of(parsed.variables, FILE_NAME)


def _read(name: str) -> ConfigFile:
    text = text_of(name)
    entries = [text] if isinstance(text, InputError) else list(parse_documents(name, text))
    if errors := [entry for entry in entries if isinstance(entry, InputError)]:
        raise InvalidConfigError(*errors)
    contents = [
        entry.content for entry in entries if isinstance(entry, Document) and entry.content is not None
    ]
    if len(contents) > 1:
        raise InvalidConfigError(InputError(source=name, message="must be one YAML document"))
    try:
        config = ConfigFile(name, parse(Config, contents[0] if contents else {}))
        faults = tuple(_faults(config))
    except InvalidObject as invalid:
        faults = invalid.errors
    if faults:
        raise InvalidConfigError(*(InputError(source=name, field=f.field, message=f.message) for f in faults))
    return config


def _faults(config: ConfigFile) -> Iterator[FieldError]:
    clusters = config.content.clusters
    yield from _faults_of(config, config.content, "")
    for index, cluster in enumerate(clusters):
        yield from _faults_of(config, cluster, f"clusters[{index}].")
        if any(other.name == cluster.name for other in clusters[:index]):
            yield FieldError(f"clusters[{index}].name", f"another cluster is named {cluster.name}")
        yield from _missing(config, f"clusters[{index}].paths", cluster.paths)


def _faults_of(config: ConfigFile, settings: Settings, at: str) -> Iterator[FieldError]:
    for name, check in (("region", _check_region), ("karpenterSettings", karpenter_settings_of)):
        try:
            check(settings)
        except ValueError as error:
            yield FieldError(at + name, str(error))
    for index, rule in enumerate(settings.ignore):
        if rule.code not in CODES:
            message = f"{rule.code!r} is no finding code{suggestion(rule.code, CODES)}"
            yield FieldError(f"{at}ignore[{index}].code", message)
    for chart, files in settings.helm_values.items():
        yield from _missing(config, f"{at}helmValues", (f"{chart}/Chart.yaml", *files))


def _check_region(settings: Settings) -> None:
    if settings.region:
        checked_region(settings.region)


def _missing(config: ConfigFile, at: str, paths: Sequence[str]) -> Iterator[FieldError]:
    return (FieldError(at, f"there is no {path}") for path in paths if not os.path.exists(config.path(path)))
