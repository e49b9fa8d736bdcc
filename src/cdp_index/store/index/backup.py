from cdp_index.upkeep.backups import known_backups as known_backups
