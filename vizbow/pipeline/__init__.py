"""A recipe's stages put together: fitting, traces, cost estimates and cache keys."""
