"""What each command does. A command returns typed results and prints nothing."""
