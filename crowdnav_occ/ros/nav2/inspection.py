"""For `doctor`: the settings of a running Nav2 that disagree with the robot's."""

import time
from array import array

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from crowdnav_occ.perception.sensing.messages import Message
from crowdnav_occ.ros.nav2.command_chain import disagreements
from crowdnav_occ.ros.nav2.params_file import Nodes, Parameters
from crowdnav_occ.settings import Settings

_NODES = "velocity_smoother", "collision_monitor", "bt_navigator", "policy"
_PATIENCE = 3.0  # s for each answer
_SETTLED, _LONGEST_DISCOVERY = 1.5, 10.0  # s
_LIMITS = "drive max_speed max_reverse_speed max_turn_rate max_acceleration max_turn_acceleration".split()


def nav2_problems(settings: Settings) -> list[str]:
    """None where no Nav2 runs in this namespace. A running policy node's limits stand in for those of `settings`."""
    node, executor = Node("crowdnav_doctor_nav2"), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        running = _neighbours(node)
        nodes: Nodes = {}
        problems = []
        for name in (name for name in _NODES if name in running and running & set(_NODES[:3])):
            try:
                nodes[name] = parameters_of(node, name)
            except TimeoutError:
                problems.append(f"{name} does not answer, so its settings were not checked")
    finally:
        executor.shutdown()
        node.destroy_node()
    policy = nodes.pop("policy", {})
    robot = settings.robot.updated({name: policy[f"robot.{name}"] for name in _LIMITS if f"robot.{name}" in policy})
    if "bt_navigator" in nodes and policy.get("ros.nav2_controller") is False:
        problems.append("bt_navigator and the policy node both take goals: start them with nav2.launch.py")
    return [*problems, *disagreements(nodes, robot, policy.get("ros.stamped_commands", settings.ros.stamped_commands))]


def _neighbours(node: Node) -> set[str]:
    """The nodes in its namespace, once discovery has stopped adding to them. On a busy computer that takes seconds."""
    names: set[str] = set()
    began = grew = time.monotonic()
    while time.monotonic() < min(grew + _SETTLED, began + _LONGEST_DISCOVERY):
        time.sleep(0.1)
        found = {name for name, space in node.get_node_names_and_namespaces() if space == node.get_namespace()}
        if found - names:
            names, grew = names | found, time.monotonic()
    return names


def parameters_of(node: Node, name: str) -> Parameters:
    def call(kind: Message, service: str, **request: object) -> Message:
        client = node.create_client(kind, f"{name}/{service}")
        if not client.wait_for_service(_PATIENCE):
            raise TimeoutError
        node.executor.spin_until_future_complete(answer := client.call_async(kind.Request(**request)), _PATIENCE)
        node.destroy_client(client)
        if not answer.done():
            raise TimeoutError
        return answer.result()

    names = call(ListParameters, "list_parameters").result.names
    values = call(GetParameters, "get_parameters", names=names).values
    if len(values) != len(names):  # one that is declared without a value empties the whole answer
        values = [next(iter(call(GetParameters, "get_parameters", names=[each]).values), None) for each in names]
    found = {key: value and parameter_value_to_python(value) for key, value in zip(names, values, strict=True)}
    return {
        key: list(value) if isinstance(value, array) else value for key, value in found.items() if value is not None
    }
