"""How Hermes chooses a model, its provider and its key."""
