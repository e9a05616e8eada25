"""The `occupancy` node: sweeps to the partial grid, the latent and the forecast of people."""

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.mapping.forecast import FORECAST_RESOLUTION
from crowdnav_occ.ros.io.outgoing import grid_message
from crowdnav_occ.ros.io.sensors import Reading
from crowdnav_occ.ros.io.wiring import OCCUPANCY_FORECAST, Outlet, Wiring, latent_link
from crowdnav_occ.ros.nodes.warm_up import warm_up_sweeps


class OccupancyNode(Node):
    def start(self, wiring: Wiring) -> None:
        self._encoder = OccupancyEncoder(model=wiring.settings.models.encoder)
        for sweeps in warm_up_sweeps(wiring.settings):
            self._encoder.decode(self._encoder.update(sweeps).latents)
        self._partial_grid()
        self._encoder.reset()
        self._link = latent_link(self._encoder.fingerprint)
        self._send = wiring.sender(self, self._link)
        self._send_forecast = wiring.sender(self, OCCUPANCY_FORECAST)
        self._grid = Outlet(self, OccupancyGrid, "crowdnav/grid")
        self._estimate = Outlet(self, OccupancyGrid, "crowdnav/grid_estimate")
        self._hidden = Outlet(self, OccupancyGrid, "crowdnav/hidden_people")
        wiring.sensors.on_reading.append(self._update)
        wiring.sensors.on_reset.append(lambda _: self._encoder.reset())

    def _update(self, reading: Reading) -> None:
        latents, anyone, hidden = self._encoder.update(reading.sweeps)
        self._send(reading.header, latents.view(self._link.record)[0])
        self._send_forecast(reading.header, np.array([(anyone[0], hidden[0])], OCCUPANCY_FORECAST.record))

        def placed(percent: np.ndarray, resolution: float = self._encoder.resolution) -> OccupancyGrid:
            return grid_message(reading.header, percent, resolution, reading.odometry)

        self._grid.offer(lambda: placed(self._partial_grid()))
        self._estimate.offer(lambda: placed(np.rint(100 * self._encoder.decode(latents)[0])))
        self._hidden.offer(lambda: placed(np.rint(100 * hidden[0].max(0)), FORECAST_RESOLUTION))

    def _partial_grid(self) -> np.ndarray:
        grid = self._encoder.grids[0]
        return np.where(grid == 0.5, -1, 100 * grid)


NODE = OccupancyNode
