"""Add what is new to the snapshot. It refuses to record a break."""

import sys

from surface.parts import update

if found := update():
    sys.exit("\n".join([*found, "Nothing was written. See docs/reference/compatibility.md."]))
