"""The code that runs inside Hermes. Nothing that it imports may need more than the standard library."""

NAME = "fleet"
FOLDER_OPTION = "--package-folder"  # `fleet --package-folder` tells a plugin where fleet has moved to
SERVE_OPTION = "--serve-plugin"  # `fleet --serve-plugin PROFILE` answers the plugin's requests
