model: some/model
plugins:
  enabled:
  - fleet
