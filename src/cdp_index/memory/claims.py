def claims(text: str) -> dict[str, str]:
    """Placeholder."""
    words = text.lower().rstrip(".").split()
    return {" ".join(words[:-1]): words[-1]} if len(words) > 2 else {}
