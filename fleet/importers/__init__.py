"""Add the hosts that the user already has to the inventory. No importer connects to anything."""
