def check_record(
    fields: dict[str, object],
    *,
    tracked: bool,
    paths: tuple[str, ...] | list[str] = (),
    allow_sensitive: bool = False,
) -> None:
    """Placeholder."""
