"""YAML as people type it: `1e-3` is a number, `no` and `010` mean what they say, and keys are unique."""

import re
from pathlib import Path
from typing import Any

import yaml

from ufigsim.errors import ConfigError
from ufigsim.settings.base import SourcedText

_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": r"[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012
    folder: Path

    def construct_text(self, node: yaml.ScalarNode) -> SourcedText:
        text = SourcedText(self.construct_scalar(node))
        text.folder = self.folder
        return text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _kind, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor(_TAG + "str", _Loader.construct_text)
_Loader.add_constructor(_TAG + "int", lambda loader, node: int(node.value.replace("_", "")))


def parse_yaml(text: str | bytes, folder: Path, source: str) -> Any:
    """The data in YAML text. Paths in it are relative to `folder`; errors name `source`."""
    try:
        loader = _Loader(text)
        loader.folder = folder
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise ConfigError(f"{source}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{source} is not YAML text: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path, folder: Path | None = None) -> dict[str, Any]:
    """The mapping in a YAML file. Paths in it are relative to `folder`, by default the file's own."""
    try:
        entries = parse_yaml(path.read_bytes(), (folder or path.parent).absolute(), str(path))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if not isinstance(entries, dict):
        raise ConfigError(f"{path} must hold entries of the form `name: value`")
    return entries


def dump_yaml(entries: Any) -> str:
    return yaml.safe_dump(entries, sort_keys=False, default_flow_style=None, width=110, allow_unicode=True)
