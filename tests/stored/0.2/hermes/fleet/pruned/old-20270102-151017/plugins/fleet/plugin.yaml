name: fleet
description: Keeps each fleet profile on its own host. It changes nothing in other profiles.
