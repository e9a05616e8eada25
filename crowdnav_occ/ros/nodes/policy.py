"""The `policy` node: decides on each reading, and stops the robot whenever it cannot."""

import math
import time
from collections.abc import Callable
from importlib.util import find_spec

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from visualization_msgs.msg import MarkerArray

from crowdnav_occ.control.status import Status
from crowdnav_occ.datatypes import Decision, Odometry
from crowdnav_occ.errors import InputError
from crowdnav_occ.navigator import Navigator
from crowdnav_occ.perception.mapping.encoder import fingerprint_of
from crowdnav_occ.ros.io.base import STOP, Base
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE, subscribe
from crowdnav_occ.ros.io.goals import Goals
from crowdnav_occ.ros.io.markers import FAULT, GUARD, ROBOT, TEXT, Sketch
from crowdnav_occ.ros.io.monitor import ERROR, OK, REPORT_PERIOD, WARN, Monitor
from crowdnav_occ.ros.io.outgoing import path_message
from crowdnav_occ.ros.io.synchroniser import SynchronisedInputs, Synchroniser
from crowdnav_occ.ros.io.wiring import Outlet, Wiring, filled
from crowdnav_occ.ros.io.zones import Zones
from crowdnav_occ.ros.nav2.following import Following
from crowdnav_occ.ros.nodes.lifecycle import ManagedNode
from crowdnav_occ.ros.parameters import SPEED_CAP, with_parameter


class PolicyNode(ManagedNode):
    def start(self, wiring: Wiring) -> None:
        self._settings = settings = wiring.settings
        fingerprint = fingerprint_of(settings.models.encoder)
        self._navigator = Navigator(settings.robot, settings)

        self._sensors = sensors = wiring.sensors
        self._synchroniser = Synchroniser(self, wiring, fingerprint, self._decide)
        self._goals = Goals(sensors)
        self._zones, self._speed_cap = Zones(self, sensors, settings), settings.control.speed_cap
        self._base = Base(self, sensors, settings.ros)
        self._monitor = Monitor(
            self, sensors.clock, lambda: sensors.inputs + self._synchroniser.inputs, self._base.complaint
        )
        self._markers, self._route = Outlet(self, MarkerArray, "crowdnav/markers"), Outlet(self, Path, "crowdnav/route")
        self._faults: list[Callable[[], str | None]] = [
            sensors.fault,
            self._synchroniser.fault,
            self._lag,
            self._zones.fault,
            self._goals.fault,
        ]
        self._inputs: SynchronisedInputs | None = None
        self._decision: Decision | None = None  # while it is being obeyed
        self._emergency = False

        # No one subscription hears both a latched publisher's past and a volatile publisher.
        subscribe(self, Bool, "emergency_stop", self._take_emergency, LATCHED)
        subscribe(self, Bool, "emergency_stop", self._take_emergency)
        if settings.ros.nav2_controller:
            Following(self, sensors, self._goals, self._stall, settings.ros.fault_patience)
        else:
            self._open_for_goals()
        self.add_on_set_parameters_callback(self._take_parameters)
        self.create_timer(REPORT_PERIOD, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        sensors.on_tick.append(self._watch)
        sensors.on_reset.append(self._reset)
        self.open_for_management(settings.ros.autostart)

    def on_leaving_active(self) -> None:
        self._goals.end("the policy node was deactivated")
        self._watch()

    def close(self) -> None:
        """Stop the robot before the process ends, for whatever reason."""
        self._base.close()
        self.active = False
        self._sensors.on_tick.clear()
        self._sensors.on_reading.clear()
        self._goals.end("the policy node has exited")
        self._monitor.say("stopped: the policy node has exited")

    def _decide(self, inputs: SynchronisedInputs) -> None:
        self._inputs, reading = inputs, inputs.reading
        hold = self._reason_to_hold()
        engaged = self._goals.current is not None
        goal, path = self._goals.locate() if engaged and not hold else (None, None)
        keep_out = None
        if goal:
            keep_out = self._zones.keep_out()
            self._navigator.speed_cap = min(self._speed_cap, self._zones.speed_limit())
        age = self.get_clock().now().nanoseconds / 1e9 - reading.sweeps["stamp"][0]
        decision = self._navigator.decide(
            reading.sweeps, reading.odometry, inputs.forecasts, inputs.occupancy, goal, path, age, keep_out=keep_out
        )
        command, guarded, status = decision.command, decision.guarded, decision.status
        if goal is None:
            self._stand(hold)
        else:
            self._decision = decision
            self._base.send(command, engaged)
            self._monitor.count_step(time.perf_counter() - reading.arrived, guarded)
            if isinstance(status, Status) and status.ends_goal:
                self._goals.end(str(status), reached=status == Status.ARRIVED)
                self._stand(None)
            else:
                lost = self._sensors.lost_lidars()
                if lost:  # it says more than the local planner's own word on a silent lidar
                    status = next((each for each in Status if status.startswith(f"{each}; ")), status)
                self._monitor.say(str(status), OK, engaged, routine=isinstance(status, Status), despite=lost)
        self._markers.offer(self._sketch)
        self._route.offer(lambda: path_message(reading.header, self._navigator.route))

    def _watch(self) -> None:
        """At the command rate: repeat the last command for as long as everything that it rests on is fresh."""
        hold = self._reason_to_hold()
        if hold or self._goals.current is None:
            self._stand(hold)
        else:
            self._base.send(self._base.command, engaged=True)

    def _reason_to_hold(self) -> tuple[str, bytes] | None:
        if self._emergency:
            return "emergency stop", WARN
        fault = self._fault()
        return (fault, ERROR if self.active else WARN) if fault else None

    def _fault(self) -> str | None:
        if not self.active:
            return "the policy node is not active"
        return next((fault for check in self._faults if (fault := check())), None)

    def _stall(self) -> str | None:
        """A fault, or a stop that the local planner would keep up for ever. A speed cap of zero is meant to."""
        status = str(self._decision.status) if self._decision and self._speed_cap else ""
        return self._fault() or (status.removeprefix("stopped: ") if status.startswith("stopped: ") else None)

    def _lag(self) -> str | None:
        """A command is as old as the reading that it answers, however lately it was worked out."""
        heard = self._inputs.reading.heard if self._inputs else -math.inf
        is_late = self._sensors.clock.now() - heard > self._settings.ros.input_timeout
        return "the latent or the forecasts lag behind the lidar" if is_late else None

    def _stand(self, hold: tuple[str, bytes] | None) -> None:
        engaged = self._goals.current is not None
        self._base.send(STOP, engaged)
        self._navigator.stop()
        self._decision = None
        if hold:
            self._monitor.say(f"stopped: {hold[0]}", hold[1], engaged)
        elif (ending := self._goals.last_ending) is None:
            self._monitor.say(Status.NO_GOAL.value, despite=self._sensors.lost_lidars())
        else:
            self._monitor.say(ending, OK if ending == Status.ARRIVED else WARN)

    def _reset(self, reason: str) -> None:
        self._goals.end(f"goal dropped: {reason}")
        self._synchroniser.reset()
        self._navigator.reset()
        self._inputs = None
        self._stand((reason, WARN))

    def _take_pose(self, message: PoseStamped) -> None:
        if self._accepts_goals():
            self._goals.take_pose(message)
            self._log_refusal()

    def _take_path(self, message: Path) -> None:
        if self._accepts_goals():
            self._goals.take_path(message)
            self._log_refusal()

    def _accepts_goals(self) -> bool:
        if not self.active:
            self.get_logger().warning("goal refused: the policy node is not active")
        return self.active

    def _log_refusal(self) -> None:
        """The status may be taken up by a fault."""
        if self._goals.current is None and self._reason_to_hold():
            self.get_logger().warning(str(self._goals.last_ending))

    def _take_emergency(self, message: Bool) -> None:
        self._emergency = message.data
        self._watch()

    def _take_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == SPEED_CAP:
                    self._speed_cap = with_parameter(self._settings, SPEED_CAP, parameter.value).control.speed_cap
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _open_for_goals(self) -> None:
        self.create_subscription(PoseStamped, "goal_pose", self._take_pose, RELIABLE)
        self.create_subscription(Path, "path", self._take_path, RELIABLE)
        if find_spec("nav2_msgs") is None:
            if self._settings.ros.use_planner:
                raise InputError("ros.use_planner needs the nav2_msgs package")
            self.get_logger().info("nav2_msgs is not installed, so there is no navigate_to_pose action")
            return
        from crowdnav_occ.ros.nav2.navigate import NavigateServer
        from crowdnav_occ.ros.nav2.planner import Planner

        NavigateServer(self, self._sensors, self._goals, lambda: self.active, self._settings.robot.max_speed)
        if self._settings.ros.use_planner:
            self._faults.append(Planner(self, self._sensors, self._goals).fault)

    def _report(self) -> None:
        self._monitor.report()
        if self._lag():
            self._markers.offer(self._sketch)  # the status matters most when no scans come

    def _sketch(self) -> MarkerArray:
        sensors = self._sensors
        sketch, pose = Sketch(sensors.odom_frame or "odom"), sensors.pose or Odometry(0.0, 0.0, 0.0)
        robot, status, is_fault = self._settings.robot, self._monitor.status, self._monitor.level != OK
        sketch.robot(pose, robot.outline, self._base.command, FAULT if is_fault else ROBOT)
        colour = FAULT if is_fault else GUARD if self._decision and self._decision.guarded else TEXT
        sketch.status(pose, robot.circumscribed_radius, status, colour)
        sketch.route(self._navigator.route)
        if self._decision:
            sketch.guard(pose, self._decision)
        if self._inputs and not self._lag():
            sketch.people(filled(self._inputs.forecasts), self._navigator.attention, pose)
            sketch.hidden_people(self._inputs.occupancy.hidden[0], self._inputs.reading.odometry)
        if self._goals.current and not self._goals.fault():
            sketch.goal(*self._goals.locate()[0])
        return sketch.message


NODE = PolicyNode
