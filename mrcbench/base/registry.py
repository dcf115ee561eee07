"""Named things that are imported on first use, and that other packages can add to."""

import pkgutil
from collections.abc import Mapping
from typing import Generic, TypeVar, cast

from mrcbench.base.errors import InputError, first_line, unknown

Item = TypeVar("Item")


class Registry(Generic[Item]):
    """Items by name. A string stands for the object at that "module:attribute"."""

    def __init__(self, kind: str, built_in: Mapping[str, Item | str]) -> None:
        self.kind = kind
        self.items = dict(built_in)
        self._plugins_found = False

    def names(self) -> list[str]:
        if not self._plugins_found:
            from importlib.metadata import entry_points

            for plugin in entry_points(group=f"mrcbench.{self.kind}s"):
                self.items.setdefault(plugin.name, plugin.value)
            self._plugins_found = True
        return list(self.items)

    def __contains__(self, name: str) -> bool:
        return name in self.items or name in self.names()

    def __getitem__(self, name: str) -> Item:
        if name not in self:
            raise unknown(self.kind, name, self.names())
        item = self.items[name]
        if not isinstance(item, str):
            return item
        try:
            return cast(Item, pkgutil.resolve_name(item))
        except (ImportError, AttributeError) as error:
            raise InputError(f"Cannot import the {self.kind} {name} ({item}): {first_line(error)}") from None
