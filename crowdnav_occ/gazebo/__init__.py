"""The crowd worlds in Gazebo. Nothing here needs ROS; the nodes that join the two are in `ros.gazebo`."""
