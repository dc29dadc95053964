"""The options that commands share, most of them kubectl's.

Help and completion import this module, so whatever is slow to import is imported where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from batchline_operator.cli import windows

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_VOLUME = ".batchline"


def _store_in_context(context: click.Context, option: click.Parameter, value: str | None) -> None:
    """Store an option's value in the click context, so that it may come before or after the command."""
    if value is not None:
        context.meta[f"batchline.{option.name}"] = value


def _store_groups(context: click.Context, _option: click.Parameter, groups: Sequence[str] | None) -> None:
    context.meta["batchline.as_groups"] = [*groups_to_act_as(context), *(groups or ())]


def cluster_options(command: F) -> F:
    """Add kubectl's options that say which cluster, which namespace and which user to a command."""
    command = click.option(
        "--as-group",
        metavar="GROUP",
        multiple=True,
        expose_value=False,
        callback=_store_groups,
        help="With --as, a group of that user. It may be repeated.",
    )(command)
    for names, metavar, text in (
        (["--as-uid"], "UID", "With --as, that user's UID."),
        (["--as"], "USER", "Act as this user, if the cluster lets you."),
        (["--kubeconfig"], "FILE", "Default: $KUBECONFIG, or ~/.kube/config."),
        (["--context"], "NAME", "Default: the kubeconfig's current context."),
        (["-n", "--namespace"], "NAME", "Default: the context's namespace."),
    ):
        command = click.option(
            *names, metavar=metavar, help=text, expose_value=False, callback=_store_in_context
        )(command)
    return command


def cluster_option_value(name: str, context: click.Context | None = None) -> str | None:
    """The value given for `kubeconfig`, `context`, `namespace`, `as`, `as_uid`, `volume` or `reason`."""
    value: str | None = (context or click.get_current_context()).meta.get(f"batchline.{name}")
    return value


def groups_to_act_as(context: click.Context | None = None) -> list[str]:
    """The values given for --as-group."""
    return list((context or click.get_current_context()).meta.get("batchline.as_groups", ()))


def cluster_words(context: click.Context | None = None) -> list[str]:
    """The given options that say which cluster and which user, as words for another command line."""
    names = "kubeconfig", "context", "as", "as-uid"
    given = [(name, cluster_option_value(name.replace("-", "_"), context)) for name in names]
    given += [("as-group", group) for group in groups_to_act_as(context)]
    return [word for name, value in given if value for word in (f"--{name}", value)]


def _store_volume(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        windows.refuse_local_runs("--volume, like `batchline run`,")
    _store_in_context(context, option, value)


def _store_reason(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if not value or context.resilient_parsing:
        return
    from batchline_operator.api.requesters import checked_reason

    try:
        _store_in_context(context, option, checked_reason(value))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _parse_name_value_pairs(
    _context: click.Context, _parameter: click.Parameter, values: Sequence[str]
) -> dict[str, str]:
    for pair in values:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
    return dict(pair.split("=", 1) for pair in values)


def _complete_name(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from batchline_operator.cli.cluster_command import names_beginning_with

    return names_beginning_with(typed, context)


def name_argument(*, required: bool = True, many: bool = False) -> Callable[[F], F]:
    """A NAME argument that the shell completes with the names of jobs and chains, or of the kind in KIND/."""
    name, metavar = ("names", "NAME...") if many else ("name", "NAME")
    return click.argument(
        name,
        metavar=metavar if required else f"[{metavar}]",
        nargs=-1 if many else 1,
        required=required,
        shell_complete=_complete_name,
    )


parameters = click.option(
    "--param",
    "parameters",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_name_value_pairs,
    help="Set a declared parameter.",
)
input_files = click.option(
    "--file",
    "paths",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="Put this file in work_dir before the first step.",
)
volume = click.option(
    "--volume",
    metavar="DIR",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=_store_volume,
    help="Read the runs of `batchline run` on this volume, such as .batchline, and not a cluster.",
)
# The command gets no argument for it: `with_session` puts it in Session.reason.
reason = click.option(
    "--reason",
    metavar="TEXT",
    expose_value=False,
    callback=_store_reason,
    help="Say why, for the audit trail.",
)
output = click.option(
    "-o", "--output", type=click.Choice(["json", "yaml"]), help="Print JSON or YAML instead."
)
all_namespaces = click.option("-A", "--all-namespaces", is_flag=True, help="In every namespace.")
selector = click.option("-l", "--selector", metavar="LABELS", default="", help="Select by labels.")
execution = click.option("--execution", type=click.IntRange(min=1), metavar="N", help="Default: the latest.")
