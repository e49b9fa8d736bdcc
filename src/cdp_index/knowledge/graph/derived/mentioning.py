"""The items that mention an entity, for search to join with."""

# A subquery: the item `item_id` mentions the entity whose num is `entity`.
MENTIONS = "(SELECT item_id, target_id AS entity FROM edges WHERE relation_type = 'mentions')"
