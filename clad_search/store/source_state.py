"""What the index remembers about its source: the files it has read, and former ids."""

from dataclasses import dataclass, field, replace

import numpy as np

from clad_search.util.sorted_arrays import among
from clad_search.util.types import NO_ROWS, Array


@dataclass(frozen=True, eq=False)
class SourceState:
    origins: Array = field(default_factory=NO_ROWS.copy)
    """These are the sorted hashes of the files' ids: (files,)."""
    stamps: Array = field(default_factory=NO_ROWS.copy)
    """Each file has a value that changes when the file does: (files,)."""
    skipped: dict[str, str] = field(default_factory=dict)
    """This says why each unreadable file was left out. It is tried again once it changes."""
    aliases: dict[str, int] = field(default_factory=dict)
    """This has the key of every id, present or former, whose key is not simply its hash."""
    lines: Array = field(default_factory=NO_ROWS.copy)
    """These are the sorted hashes of the lines of a JSON Lines source: (lines,)."""
    line_ids: Array = field(default_factory=NO_ROWS.copy)
    """Each line has the hash of its document's id, or 0 if it has none: (lines,)."""
    generator: str = ""
    """This names the site generator whose project the source is in, if any."""
    unbuilt: Array = field(default_factory=NO_ROWS.copy)
    """These are the hashes of the ids that it makes no page of."""
    dated: Array = field(default_factory=NO_ROWS.copy)
    """These are the hashes of the ids whose pages it holds back until their dates."""

    def without(self, origins: Array) -> "SourceState":
        """Forget the files with these hashes, so that the next update reads them again."""
        kept = ~among(self.origins, origins)
        return replace(self, origins=self.origins[kept], stamps=self.stamps[kept])

    def equals(self, other: "SourceState") -> bool:
        arrays = "origins", "stamps", "lines", "unbuilt", "dated"
        return (self.skipped, self.aliases) == (other.skipped, other.aliases) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in arrays
        )
