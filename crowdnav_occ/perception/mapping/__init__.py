"""What is known of the space round the robot: the local map, and the occupancy history with its encoder."""
