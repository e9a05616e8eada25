"""Pictures of what the robot saw and decided."""
