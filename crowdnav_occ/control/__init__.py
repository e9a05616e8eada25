"""From perception to a command: route, policy inputs, guard."""
