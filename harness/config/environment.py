"""Libraries take switches from the environment. Ours must not reach the user's commands."""

import os

_replaced: dict[str, str | None] = {}


def set_switches(switches: dict[str, str]) -> None:
    for name, value in switches.items():
        _replaced.setdefault(name, os.environ.get(name))
        os.environ[name] = value


def users_environment() -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **_replaced}.items() if value is not None}
