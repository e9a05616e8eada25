// One run, as playback.py and film.py pack it. Positions that leave here are in metres in the odometry frame.

const FORECAST_POINTS = 6; // half a second apart
const SAME_TIME = 0.0011; // s; times are rounded to the millisecond

function unpack(text, Type) {
  const letters = atob(text ?? "");
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < letters.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Type(bytes.buffer);
}

// Packed rows of hundredths, which start with a position relative to the robot.
function rowsOf(frame, name, width) {
  const values = Array.from(unpack(frame[name], Int16Array), (hundredths) => hundredths / 100);
  return Array.from({ length: values.length / width }, (_, row) => {
    const [x, y, ...rest] = values.slice(row * width, (row + 1) * width);
    return [[frame.pose[0] + x, frame.pose[1] + y], ...rest];
  });
}

// Something that moves but is not called a person has the id 0.
function tracksOf(frame) {
  return rowsOf(frame, "tracks", 9 + 3 * FORECAST_POINTS).map(
    ([place, radius, vx, vy, unseen, gap, probability, hidden, ...future], row) => {
      const speed = Math.hypot(vx, vy);
      return { id: frame.ids[row], place, radius, vx, vy, speed, unseen, gap, probability, hidden, future };
    },
  );
}

function personIn(frame, id) {
  return frame.ids.includes(id) ? tracksOf(frame).find((track) => track.id === id) : undefined;
}

function fromBase([x, y, yaw], [ahead, left]) {
  return [x + ahead * Math.cos(yaw) - left * Math.sin(yaw), y + ahead * Math.sin(yaw) + left * Math.cos(yaw)];
}

// For each lidar that is alive, the outline of what it sees to be free, and its returns.
function scansOf({ pose, layouts, beams }) {
  const packed = unpack(beams, Uint16Array);
  let first = 0;
  return layouts.map(([x, y, angleMin, angleStep, count]) => {
    const [free, hits] = [[], []];
    packed.subarray(first, (first += count)).forEach((beam, place) => {
      const [range, angle] = [(beam >> 1) / 100, angleMin + place * angleStep];
      free.push(fromBase(pose, [x + range * Math.cos(angle), y + range * Math.sin(angle)]));
      if (beam & 1) hits.push(free.at(-1));
    });
    if ((count + 1.5) * angleStep < 2 * Math.PI) free.push(fromBase(pose, [x, y]));
    return { free, hits };
  });
}

class Run {
  constructor(text) {
    Object.assign(this, JSON.parse(text));
    for (const name in this.series) this.series[name] = unpack(this.series[name], Float32Array);
    // A fault may come before the first usable scan, or after the last.
    this.start = this.events.reduce((time, event) => Math.min(time, event.start), this.frames[0].time);
    this.end = this.events.reduce((time, event) => Math.max(time, event.end), this.frames.at(-1).time);
  }

  indexAt(time) {
    return Math.max(this.frames.findLastIndex((frame) => frame.time <= time + SAME_TIME), 0);
  }

  frameAt(time) {
    return this.frames[this.indexAt(time)];
  }

  framesWith(id) {
    return this.frames.filter(({ ids }) => ids.includes(id));
  }

  // The nearest to `time`. A thinned run may have none.
  frameWith(id, time) {
    const apart = (frame) => Math.abs(frame.time - time);
    return this.framesWith(id).reduce((best, frame) => (best && apart(best) <= apart(frame) ? best : frame), null);
  }

  storyOf(id) {
    if (!this.people[id]) return undefined;
    const [first, last, gap, closest, spells, hidden] = this.people[id];
    return { first, last, gap, closest, spells, hidden };
  }

  // The [start, end] of each stretch of scans that the truth does not cover.
  get unscored() {
    const { time, scored = [] } = this.series;
    const stretches = [];
    scored.forEach((known, row) => {
      if (known) return;
      if (scored[row - 1] !== 0) stretches.push([time[row]]);
      stretches.at(-1)[1] = time[row + 1] ?? time[row];
    });
    return stretches;
  }
}
