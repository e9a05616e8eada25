// Time lines beside the map. Clicking or dragging on one moves the player.

const MARGIN = { left: 40, right: 6, top: 6, bottom: 18 };
const PAGES = Math.ceil(FRAMES.length / 600); // more frames than this on one chart cannot be told apart
const PAGE_FRAMES = Math.ceil(FRAMES.length / PAGES);

function commandSeries(axis) {
  return [
    { name: "policy", colour: "robot", value: (frame) => (frame.goal ? frame.command[axis] : null) },
    { name: "recorded", colour: "ink", value: (frame) => frame.recorded?.[axis] },
  ];
}

const CHARTS = [
  { title: "Forward speed, m/s", series: commandSeries(0) },
  { title: "Sideways speed, m/s", series: commandSeries(1) },
  { title: "Turn rate, rad/s", series: commandSeries(2) },
  { title: "People", series: [{ colour: "person", value: (frame) => frame.ids.filter(Boolean).length }] },
  { title: "Gap to the nearest person, m", series: [{ colour: "person", value: (frame) => frame.gap }] },
  // A few slow steps would flatten the rest.
  { title: "Pipeline step, ms", share: 0.98, series: [{ colour: "truth", value: (frame) => frame.latency }] },
];

class Chart {
  constructor(parent, { title, series, share = 1 }, seek) {
    this.series = series.filter(({ value }) => FRAMES.some((frame) => value(frame) != null));
    const values = this.series.flatMap(({ value }) => FRAMES.map(value).filter((each) => each != null));
    if (!values.some(Boolean)) return;
    values.sort((a, b) => a - b);
    this.low = Math.min(values[0], 0);
    this.high = Math.max(values[Math.floor(share * (values.length - 1))], 0) || (this.low ? 0 : 1);

    const figure = parent.appendChild(document.createElement("figure"));
    const caption = figure.appendChild(document.createElement("figcaption"));
    caption.textContent = title;
    for (const { name, colour } of this.series.filter(({ name }) => name)) {
      const key = caption.appendChild(document.createElement("span"));
      key.appendChild(document.createElement("i")).style.background = COLOURS[colour];
      key.append(name);
    }
    this.canvas = figure.appendChild(document.createElement("canvas"));
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      const share = Math.min(Math.max((event.offsetX - MARGIN.left) / this.width, 0), 1);
      if (event.buttons) seek(this.start + share * (this.end - this.start));
    };
  }

  get width() {
    return this.canvas.clientWidth - MARGIN.left - MARGIN.right;
  }

  draw(index) {
    if (!this.canvas) return;
    const first = index - (index % PAGE_FRAMES);
    const page = FRAMES.slice(first, first + PAGE_FRAMES);
    [this.start, this.end] = [page[0].time, page.at(-1).time];
    const context = freshContext(this.canvas);
    const [width, height] = [this.width, this.canvas.clientHeight - MARGIN.top - MARGIN.bottom];
    const left = (time) => MARGIN.left + (width * (time - this.start)) / (this.end - this.start || 1);
    const top = (value) => MARGIN.top + height * Math.max((this.high - value) / (this.high - this.low), 0);

    context.fillStyle = "#f3f5f8";
    context.fillRect(MARGIN.left, MARGIN.top, width, height);
    context.fillStyle = COLOURS.unseen;
    context.fillRect(MARGIN.left, top(0), width, 1);
    context.fillStyle = "#566070";
    context.fillText(`${this.start.toFixed(0)} s`, MARGIN.left, MARGIN.top + height + 14);
    context.textAlign = "right";
    context.fillText(`${this.end.toFixed(0)} s`, MARGIN.left + width, MARGIN.top + height + 14);
    for (const value of [this.low, this.high]) context.fillText(+value.toPrecision(2), MARGIN.left - 5, top(value) + 4);

    context.lineWidth = 1.3;
    for (const { colour, value } of this.series) {
      context.strokeStyle = COLOURS[colour];
      context.beginPath();
      let joined = false;
      for (const frame of page) {
        const each = value(frame);
        if (each != null) context[joined ? "lineTo" : "moveTo"](left(frame.time), top(each));
        joined = each != null;
      }
      context.stroke();
    }
    context.fillStyle = COLOURS.alert;
    context.fillRect(left(FRAMES[index].time) - 0.75, MARGIN.top, 1.5, height);
  }
}
