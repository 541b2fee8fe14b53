"""What an importer hands over."""

from dataclasses import dataclass, field

from fleet.trees import Tree


@dataclass(slots=True)
class Found:
    """One host of the source."""

    label: str  # the name in the source
    table: Tree  # inventory keys, with address
    name_is_fixed: bool = False  # a profile's name


@dataclass(slots=True)
class Harvest:
    """All that an importer made of its source."""

    hosts: list[Found] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # each with the reason
    same_as: dict[str, str] = field(default_factory=dict)  # a skipped label, and the one that stands for it
    jumps_name_own_hosts: bool = False  # in a jump, the source's own hosts outrank the user's ssh aliases
    shares_defaults: bool = False  # shared values belong in the [defaults] of a new inventory
