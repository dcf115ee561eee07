"""The registered attacks."""

from collections.abc import Mapping
from typing import Any

from mrcbench.attacks.attack import Attack
from mrcbench.base.registry import Registry
from mrcbench.base.settings import configure

CLEAN = "clean"

ATTACKS: Registry[type[Attack]] = Registry("attack", {"charswap": "mrcbench.attacks.charswap:CharSwap"})


def make_attack(name: str, settings: Mapping[str, Any] | None = None) -> Attack:
    return configure(ATTACKS[name], settings or {}, name)
