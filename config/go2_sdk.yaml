# Unitree Go2 through go2_ros2_sdk. Launch that with nav2:=false slam:=false, or its own Nav2 drives as well.
preset: go2
ros:
  lidar: points  # its scan leaves out whatever is lower than about 0.35 m
topics:
  points: point_cloud2  # a voxel map in the odometry frame
  cmd_vel: cmd_vel  # its twist_mux passes this on to cmd_vel_out; with teleop:=false, name cmd_vel_out here
