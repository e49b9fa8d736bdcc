"""`cdp-index hook HOST`: what an agent host runs at each event of a session."""
