// One frame from above, in metres from the robot, with the odometry frame's x to the right and y up.

const COASTING_AFTER = 0.3; // s unseen
const FORECAST_POINTS = 6; // half a second apart
const TRAIL_FRAMES = 600;

function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function rowsOf(text, width) {
  const metres = Array.from(unpack(text ?? "", Int16Array), (centimetres) => centimetres / 100);
  return Array.from({ length: metres.length / width }, (_, row) => metres.slice(row * width, (row + 1) * width));
}

// A cleared context that counts in CSS pixels, as sharp as the screen.
function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.lineJoin = "round";
  return context;
}

class MapView {
  constructor(canvas) {
    this.canvas = canvas;
  }

  draw(index, span) {
    const frame = FRAMES[index];
    const [x, y] = frame.placement;
    this.context = freshContext(this.canvas);
    this.size = this.canvas.clientWidth;
    this.scale = this.size / span;
    this.context.fillStyle = COLOURS.unseen;
    this.context.fillRect(0, 0, this.size, this.size);

    const hits = this.freeSpace(frame);
    const trail = FRAMES.slice(Math.max(index - TRAIL_FRAMES, 0), index + 1);
    this.line(trail.map(({ placement }) => [placement[0] - x, placement[1] - y]), "robot", 1.5);
    this.line(rowsOf(frame.route, 2), "route", 1.5);
    if (frame.goal) {
      const goal = [frame.goal[0] - x, frame.goal[1] - y];
      this.circle(goal, 0.25, "route", 2);
      this.circle(goal, 0.08, "route");
    }
    for (const person of rowsOf(frame.truth, 2)) this.circle(person, 0.3, "truth", 1.5);
    rowsOf(frame.tracks, 6 + 3 * FORECAST_POINTS).forEach((row, place) => this.track(frame.ids[place], row));
    this.context.fillStyle = COLOURS.ink;
    for (const [left, top] of hits.map((hit) => this.pixel(hit))) this.context.fillRect(left - 1, top - 1, 2, 2);
    this.robot(frame);

    const corner = 0.46 * span;
    this.line([[corner - 1, -corner], [corner, -corner]], "ink", 2);
    this.label("1 m", [corner - 1, -corner], "ink");
  }

  freeSpace({ placement: [, , yaw, forward, left, angleMin, angleStep], beams }) {
    const origin = [forward * Math.cos(yaw) - left * Math.sin(yaw), forward * Math.sin(yaw) + left * Math.cos(yaw)];
    const outline = [];
    const hits = [];
    unpack(beams, Uint16Array).forEach((beam, place) => {
      const range = (beam >> 1) / 100;
      const angle = yaw + angleMin + place * angleStep;
      outline.push([origin[0] + range * Math.cos(angle), origin[1] + range * Math.sin(angle)]);
      if (beam & 1) hits.push(outline.at(-1));
    });
    if ((outline.length + 1.5) * angleStep < 2 * Math.PI) outline.push(origin);
    this.line(outline, "free");
    return hits;
  }

  track(id, [x, y, radius, vx, vy, hidden, ...future]) {
    if (!id) return this.circle([x, y], 0.06, "truth");
    const colour = hidden > COASTING_AFTER ? "hidden" : "person";
    while (future.length) {
      const [dx, dy, sigma] = future.splice(0, 3);
      const point = [x + dx, y + dy];
      this.context.globalAlpha = 0.07;
      this.circle(point, sigma, colour);
      this.context.globalAlpha = 1;
      this.circle(point, 2 / this.scale, colour);
    }
    this.circle([x, y], radius, `pale ${colour}`);
    this.circle([x, y], radius, colour, 1.5);
    this.line([[x, y], [x + vx / 2, y + vy / 2]], colour, 2);
    this.label(id, [x + radius, y + radius / 2], "ink");
  }

  robot({ placement: [, , yaw], command, recorded, guarded, goal }) {
    this.circle([0, 0], ROBOT_RADIUS, "robot");
    if (guarded && goal) this.circle([0, 0], ROBOT_RADIUS + 3 / this.scale, "alert", 2);
    if (recorded) this.line(secondAhead(yaw, recorded), "ink", 2);
    this.line(secondAhead(yaw, command), "robot", 4);
    this.line([[0, 0], [ROBOT_RADIUS * Math.cos(yaw), ROBOT_RADIUS * Math.sin(yaw)]], "free", 2);
  }

  pixel([x, y]) {
    return [this.size / 2 + x * this.scale, this.size / 2 - y * this.scale];
  }

  line(points, colour, width) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.pixel(point));
    this.finish(colour, width);
  }

  circle(centre, radius, colour, width) {
    this.context.beginPath();
    this.context.arc(...this.pixel(centre), Math.abs(radius) * this.scale, 0, 2 * Math.PI);
    this.finish(colour, width);
  }

  // Without a width the shape is filled.
  finish(colour, width) {
    this.context.fillStyle = this.context.strokeStyle = COLOURS[colour];
    this.context.lineWidth = width ?? 1;
    if (width) this.context.stroke();
    else this.context.fill();
  }

  label(text, point, colour) {
    const [left, top] = this.pixel(point);
    this.context.fillStyle = COLOURS[colour];
    this.context.fillText(text, left + 2, top - 5);
  }
}

// The arc that a command would drive in one second.
function secondAhead(yaw, [vx, vy, wz]) {
  const points = [[0, 0]];
  for (let step = 0.5; step < 10; step++) {
    const [x, y] = points.at(-1);
    const [cos, sin] = [Math.cos(yaw + (wz * step) / 10), Math.sin(yaw + (wz * step) / 10)];
    points.push([x + (vx * cos - vy * sin) / 10, y + (vx * sin + vy * cos) / 10]);
  }
  return points;
}
