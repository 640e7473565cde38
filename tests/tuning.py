"""Other values for the frozen tuning, so that a small corpus can stand for a large one."""


def tune(patch, tuning, **values):
    """Set fields of `tuning` until the monkeypatch `patch` is undone."""
    for name, value in values.items():
        assert name in vars(tuning), f"{type(tuning).__name__} has no field {name}"
        patch.setitem(vars(tuning), name, value)
