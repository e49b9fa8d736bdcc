"""PostHog: daily aggregates from its query API."""
