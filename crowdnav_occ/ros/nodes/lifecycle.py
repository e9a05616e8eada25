"""A lifecycle node that is either active or not."""

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from crowdnav_occ.perception.sensing.messages import Message


class ManagedNode(LifecycleNode):
    """Its models are loaded before it can be configured, so that a bad file ends the process with one clear line."""

    active = False

    def open_for_management(self, autostart: bool) -> None:
        service = next(service for service in self.services if service.srv_name.endswith("change_state"))
        change_state = service.callback

        def change_state_or_refuse(request: Message, response: Message) -> Message:
            try:
                return change_state(request, response)
            except RuntimeError:  # rclpy lets a transition that the state does not have end the process
                return response

        service.callback = change_state_or_refuse
        if autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = False
        self.on_leaving_active()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def on_leaving_active(self) -> None:
        raise NotImplementedError
