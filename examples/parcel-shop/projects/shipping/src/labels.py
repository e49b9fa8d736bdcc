"""What goes on a parcel's label."""

LINE_WIDTH = 35


def address_line(text: str) -> str:
    # The depot's thermal printers drop a whole line that is too long, so cut it ourselves.
    return text[:LINE_WIDTH]
