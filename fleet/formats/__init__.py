"""Read and edit YAML and .env files, so that all text but the edited values stays."""
