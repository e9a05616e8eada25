"""What stands in for a robot, or examines one: the doctor, the demo and the feeds."""
