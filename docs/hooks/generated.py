"""An MkDocs hook that builds the reference tables from the code, in place of comments such as `<!-- limits -->`."""

import dataclasses
import functools
import importlib
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import typer

from turnkeep import limits, refusals
from turnkeep_cli.main import app


def on_page_markdown(markdown: str, **_: object) -> str:
    return expand(markdown)


def expand(markdown: str) -> str:
    def generate(comment: re.Match[str]) -> str:
        name, *arguments = comment[1].split()
        return "\n".join(GENERATORS[name](*arguments)) + "\n"

    # The benchmarks' figures are already in the pages, between comments of their own.
    return re.sub(r"^<!-- (?!figures: |end -->)(.+) -->$", generate, markdown, flags=re.MULTILINE)


def limit_table() -> Iterator[str]:
    yield "| Limit | Value | Meaning |\n|---|--:|---|"
    for name, meaning in re.findall(r"^([A-Z_]+) = \S+  # (.+)", inspect.getsource(limits), re.MULTILINE):
        yield f"| `{name}` | {getattr(limits, name):,} | {meaning} |"


def refusal_table() -> Iterator[str]:
    yield "| Code | Status | Cause |\n|---|---|---|"
    rows = re.findall(r'^ +"(\w+)": (\d+),(?:  # (.+))?', inspect.getsource(refusals), re.MULTILINE)
    for code, status, cause in rows:
        yield f"| `{code}` | {status} | {cause} |"


def command_sections() -> Iterator[str]:
    for name, command in _commands("turnkeep", typer.main.get_command(app)):
        flags = [param for param in command.params if param.opts[0].startswith("-")]
        arguments = [param.metavar or param.name.upper() for param in command.params if param not in flags]
        yield f"\n## {' '.join([name, *arguments])}\n\n{command.help}\n"
        if flags:
            yield "| Flag | Value | Default | Meaning |\n|---|---|---|---|"
        for flag in flags:
            yield f"| `{flag.opts[0]}` | {_accepted(flag)} | {_default(flag)} | {flag.help} |"


def api_sections(module: str, *names: str, inherited: bool = False) -> Iterator[str]:
    for name in names:
        item = getattr(importlib.import_module(module), name)
        yield f"\n### {name}\n\n{_describe(f'{module}.{name}', item)}\n"
        if inspect.isclass(item) and not dataclasses.is_dataclass(item):
            for owner in item.__mro__ if inherited else [item]:
                yield from (f"- {_describe(key, member)}" for key, member in vars(owner).items() if key[0] != "_")


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", subcommand)


def _accepted(flag: Any) -> str:
    if flag.min is None:
        return (flag.metavar or "").replace("|", ", ")
    return f"{flag.min:,} or more" if flag.max is None else f"{flag.min:,} to {flag.max:,}"


def _default(flag: Any) -> str:
    if flag.required:
        return "required"
    return "" if flag.default in (None, "") or flag.is_flag else f"`{flag.default}`"


def _describe(name: str, item: Any) -> str:
    """The name, the parameters without their types, the return type and the docstring, on one line."""
    docstring = item.__doc__ or ""
    if callable(item):
        if docstring.startswith(f"{item.__name__}("):  # What a dataclass without a docstring is given.
            docstring = ""
        signature = inspect.signature(item)
        parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
        returns = signature.empty if inspect.isclass(item) else signature.return_annotation
        shown = str(signature.replace(parameters=parameters, return_annotation=returns))
        shown = re.sub(r"<class '|'>|~|\b(?:[a-z_]+\.)+", "", shown)  # Module names.
        shown = re.sub(r" -> (None|F|Callable.*)$", "", shown)  # A decorator's return type says nothing.
        name = ("async " if inspect.iscoroutinefunction(item) else "") + name + shown
    return " ".join([f"`{name}`", *docstring.split()])


GENERATORS: dict[str, Callable[..., Iterator[str]]] = {
    "limits": limit_table,
    "refusals": refusal_table,
    "commands": command_sections,
    "api": api_sections,
    "api-with-inherited": functools.partial(api_sections, inherited=True),
}
