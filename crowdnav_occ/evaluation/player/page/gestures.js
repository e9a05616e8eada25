// Panning, zooming and selecting on the map, by mouse or by touch.

const CLICK_SLACK = 5; // px that a click may move
const PICK_SLACK = 12; // px beside a person that still selects them

const pointers = new Map(); // where each finger or pressed mouse last was
let hasPanned = false;

// A map that follows the robot or a person keeps them in its middle; a panned one keeps the place under `pixel`.
function zoom(factor, pixel) {
  const span = clamp(state.span * factor, ...SPANS);
  if (state.x === null || !pixel) return update({ span });
  const [x, y] = mapView.place(pixel);
  update({ span, x: x + ((state.x - x) * span) / state.span, y: y + ((state.y - y) * span) / state.span });
}

function pick(pixel) {
  const [x, y] = mapView.place(pixel);
  const beside = ({ place, radius }) => (Math.hypot(place[0] - x, place[1] - y) - radius) * mapView.scale;
  const people = tracksOf(run.frameAt(state.t)).filter((track) => track.id && beside(track) < PICK_SLACK);
  update({ person: people.sort((one, other) => beside(one) - beside(other))[0]?.id ?? null });
}

mapView.canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  mapView.canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  hasPanned = pointers.size > 1;
};

mapView.canvas.onpointermove = ({ pointerId, offsetX, offsetY }) => {
  const before = pointers.get(pointerId);
  const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
  const now = [offsetX, offsetY];
  if (!before || (!hasPanned && apart(now, before) < CLICK_SLACK)) return;
  const other = [...pointers.values()].find((pixel) => pixel !== before);
  pointers.set(pointerId, now);
  hasPanned = true;
  if (other) return zoom((apart(before, other) || 1) / (apart(now, other) || 1), other);
  const [x, y] = mapView.place([mapView.width / 2 + before[0] - now[0], mapView.height / 2 + before[1] - now[1]]);
  update({ x, y, follow: 0 });
};

mapView.canvas.onpointerup = mapView.canvas.onpointercancel = (event) => {
  if (pointers.delete(event.pointerId) && !hasPanned && event.type === "pointerup") pick([event.offsetX, event.offsetY]);
};

mapView.canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(clamp(event.deltaY, -150, 150) / 500), [event.offsetX, event.offsetY]);
};
