# What passes between Gazebo and ROS, in ros_gz_bridge's format. The package's own bridge reads it too.
# The true poses of the robot and the people are not here, so no node can see them.
- {ros_topic_name: clock, gz_topic_name: /clock, direction: GZ_TO_ROS,
   ros_type_name: rosgraph_msgs/msg/Clock, gz_type_name: gz.msgs.Clock}
- {ros_topic_name: odom, gz_topic_name: /odom, direction: GZ_TO_ROS,
   ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
- {ros_topic_name: tf, gz_topic_name: /tf, direction: GZ_TO_ROS,
   ros_type_name: tf2_msgs/msg/TFMessage, gz_type_name: gz.msgs.Pose_V}
- {ros_topic_name: scan, gz_topic_name: /lidar_2d, direction: GZ_TO_ROS,
   ros_type_name: sensor_msgs/msg/LaserScan, gz_type_name: gz.msgs.LaserScan}
- {ros_topic_name: points, gz_topic_name: /lidar_3d/points, direction: GZ_TO_ROS,
   ros_type_name: sensor_msgs/msg/PointCloud2, gz_type_name: gz.msgs.PointCloudPacked}
- {ros_topic_name: cmd_vel, gz_topic_name: /cmd_vel, direction: ROS_TO_GZ,
   ros_type_name: geometry_msgs/msg/Twist, gz_type_name: gz.msgs.Twist}
