// One frame from above, with the odometry frame's x to the right and y up.

const TRAIL = 60; // s
const DASHES = [5, 5];

class MapView {
  constructor(canvas) {
    this.canvas = canvas;
  }

  draw() {
    const index = run.indexAt(state.t);
    const frame = run.frames[index];
    this.context = freshContext(this.canvas);
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.scale = Math.min(this.width, this.height) / state.span;
    this.centre = this.centreAt(frame);
    this.context.fillStyle = COLOURS.unseen;
    this.context.fillRect(0, 0, this.width, this.height);

    const scans = scansOf(frame);
    for (const { free } of scans) this.line(free, "free");
    for (const [place, side] of rowsOf(frame, "spots", 3)) this.square([...place, frame.pose[2]], side / 2, "may come");
    this.scenery(run.sceneries.findLast(({ time }) => time <= frame.time + 0.01));
    this.line(run.frames.slice(run.indexAt(frame.time - TRAIL), index + 1).map(({ pose }) => pose), "robot", 1.5);
    this.line(rowsOf(frame, "route", 2).map(([place]) => place), "route", 1.5);
    if (frame.goal) {
      this.circle(frame.goal, 0.25, "route", 2);
      this.circle(frame.goal, 0.08, "route");
    }
    for (const [place, radius] of rowsOf(frame, "truth", 3)) this.circle(place, radius, "truth", 1.5);
    const tracks = tracksOf(frame);
    for (const track of tracks) this.track(track);
    this.context.fillStyle = COLOURS.ink;
    for (const hit of scans.flatMap(({ hits }) => hits)) {
      const [left, top] = this.pixel(hit);
      this.context.fillRect(left - 1, top - 1, 2, 2);
    }
    this.robot(frame);
    for (const { id, place: [x, y], radius } of tracks) if (id) this.label(id, [x + radius, y + radius / 2]);
    this.selection(frame);
    this.ruler();
  }

  // Someone who is followed but absent is looked for where their track began or ended.
  centreAt(frame) {
    if (state.x !== null) return [state.x, state.y];
    const nearest = state.follow && run.frameWith(state.person, frame.time);
    return nearest ? personIn(nearest, state.person).place : frame.pose;
  }

  scenery({ walls = [], posts = [], keepOuts = [], cell = 0 } = {}) {
    this.context.beginPath();
    for (const outline of keepOuts) {
      this.context.moveTo(...this.pixel(outline.at(-1)));
      for (const point of outline) this.context.lineTo(...this.pixel(point));
    }
    this.finish("keep out");
    this.finish("keep out", cell * this.scale); // the outlines run through the centres of the cells
    for (const [x1, y1, x2, y2] of walls) this.line([[x1, y1], [x2, y2]], "truth", 2);
    for (const [x, y, radius] of posts) this.circle([x, y], radius, "truth");
  }

  track({ id, place, radius, vx, vy, hidden, future }) {
    if (!id) return this.circle(place, 0.06, "truth");
    const [x, y] = place;
    const colour = hidden ? "hidden" : "person";
    while (future.length) {
      const [dx, dy, sigma] = future.splice(0, 3);
      this.context.globalAlpha = 0.07;
      this.circle([x + dx, y + dy], sigma, colour);
      this.context.globalAlpha = 1;
      this.circle([x + dx, y + dy], 2 / this.scale, colour);
    }
    this.circle(place, radius, `pale ${colour}`);
    this.circle(place, radius, colour, 1.5);
    this.line([place, [x + vx / 2, y + vy / 2]], colour, 2);
  }

  robot({ pose, command, wanted, recorded, cause }) {
    const outline = [...run.outline, run.outline[0]].map((corner) => fromBase(pose, corner));
    if (wanted) this.line(outline, "alert", 6);
    this.line(outline, "robot");
    if (recorded) this.line(secondAhead(pose, recorded), "ink", 2);
    this.line(secondAhead(pose, command), "robot", 4);
    if (wanted) this.line(secondAhead(pose, wanted), "alert", 2, DASHES);
    if (cause) this.circle(cause, 6 / this.scale, "alert", 2);
    this.line([pose, fromBase(pose, [Math.max(...run.outline.map(([ahead]) => ahead)), 0])], "free", 2);
  }

  selection(frame) {
    const person = personIn(frame, state.person);
    const event = run.events[state.event];
    if (person) this.circle(person.place, person.radius + 7 / this.scale, "ink", 2.5, DASHES);
    else if (event?.point && run.frameAt(event.time) === frame) this.circle(event.point, 0.3 + 7 / this.scale, "ink", 2.5, DASHES);
  }

  ruler() {
    const metres = 10 ** Math.floor(Math.log10(state.span / 2));
    const [x, y] = this.place([this.width - 14, this.height - 12]);
    this.line([[x - metres, y], [x, y]], "ink", 2);
    this.context.textAlign = "right";
    this.label(`${metres} m`, [x, y]);
  }

  pixel([x, y]) {
    return [this.width / 2 + (x - this.centre[0]) * this.scale, this.height / 2 - (y - this.centre[1]) * this.scale];
  }

  place([left, top]) {
    return [this.centre[0] + (left - this.width / 2) / this.scale, this.centre[1] - (top - this.height / 2) / this.scale];
  }

  line(points, ...style) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.pixel(point));
    this.finish(...style);
  }

  square(pose, half, ...style) {
    this.line([[half, half], [-half, half], [-half, -half], [half, -half]].map((corner) => fromBase(pose, corner)), ...style);
  }

  circle(centre, radius, ...style) {
    this.context.beginPath();
    this.context.arc(...this.pixel(centre), Math.abs(radius) * this.scale, 0, 2 * Math.PI);
    this.finish(...style);
  }

  // Without a width the shape is filled.
  finish(colour, width, dashes = []) {
    this.context.fillStyle = this.context.strokeStyle = COLOURS[colour];
    this.context.lineWidth = width || 1;
    this.context.setLineDash(dashes);
    if (width) this.context.stroke();
    else this.context.fill("evenodd");
  }

  label(text, point) {
    const [left, top] = this.pixel(point);
    this.context.fillStyle = COLOURS.ink;
    this.context.fillText(text, left + 2, top - 5);
  }
}

// The arc that a command would drive in one second.
function secondAhead([x, y, yaw], [vx, vy, wz]) {
  const points = [[x, y]];
  for (let step = 0.5; step < 10; step++) points.push(fromBase([...points.at(-1), yaw + (wz * step) / 10], [vx / 10, vy / 10]));
  return points;
}

const mapView = new MapView(element("map"));
drawers.push(() => mapView.draw());
