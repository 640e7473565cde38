"""What the owner of a service chooses. The command line imports this, so it stays light."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from clad_search.errors import UsageError

_RANGES = {
    "explore": (0, 1),
    "interleave": (0, 1),
    "max_k": (1, 1000),
    "max_body": (1024, math.inf),
    "click_rate": (0, math.inf),
    "keep_lists": (1, 10**12),
    "workers": (1, 256),
}


class Control(StrEnum):
    """The ranking that the live model is interleaved with."""

    previous = "previous"
    untrained = "untrained"


@dataclass(frozen=True)
class Settings:
    """The options of `serve`, apart from the address that it listens on."""

    origins: tuple[str, ...] = ()
    """Pages on these sites may call the API. `*` allows any site."""
    hosts: tuple[str, ...] = ()
    """The server answers to these names, besides `localhost` and numeric addresses."""
    token: str | None = field(default=None, repr=False)
    """Every request under /api/ must carry this bearer token."""
    link: str | None = None
    """A template for documents' addresses has `{id}`, `{stem}` or `{page}` in it."""
    explore: float = 0.05
    """This share of lists swap two ranks or show a deeper result."""
    interleave: float = 0.1
    """This share of lists mix the live model's results with the control's."""
    against: Control = Control.previous
    """The control is the model before the live one, or the untrained ranking."""
    max_k: int = 100
    """A request may ask for this many results."""
    max_body: int = 1_000_000
    """A request's body may have this many bytes."""
    click_rate: int = 600
    """One address may send this many clicks a minute. 0 allows any number."""
    keep_lists: int | None = 500_000
    """The log keeps this many of the newest lists that training can use. None keeps all."""
    owner_token: str | None = field(default=None, repr=False)
    """Verdicts and the owner's screens need this bearer token. With None, `serve` makes one."""
    open_box: bool = False
    """The box works without `token`: anyone may get related titles and URLs, and send clicks."""
    site_name: str | None = None
    """The page has this name. By default it is the site's host, or else the source's name."""
    workers: int = 1
    """This many processes answer requests. Each has its own cache."""

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                allowed = f"at least {least:,}" if value < least else f"at most {most:,}"
                raise UsageError(f"`{name}` must be {allowed}, not {value}.")
        if self.explore + self.interleave > 1:
            raise UsageError(
                "--explore and --interleave are shares of all lists: 1 at most in sum."
            )
        if self.open_box and self.token is None:
            raise UsageError("--open-box needs --token. Without a token, every document is open.")
        if self.token and self.token.strip() == (self.owner_token or "").strip():
            raise UsageError("--owner-token must differ from --token, which readers are given.")
        if self.against not in tuple(Control):
            raise UsageError(f"`against` is {' or '.join(Control)}, not {self.against!r}.")
        for name in ("origins", "hosts"):
            if isinstance(one := getattr(self, name), str):
                object.__setattr__(self, name, (one,))
