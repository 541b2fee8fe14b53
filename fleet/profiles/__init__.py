"""Make profiles match the inventory: observe, decide, and only then write."""
