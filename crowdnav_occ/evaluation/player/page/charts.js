// Values along the axis of time. Each column of pixels spans all its scans' values, so that no peak is lost.

const CHARTS = [
  { title: "Gap to the nearest person, m", lines: { gap: ["person", "tracked"], trueGap: ["ink", "true"] } },
  { title: "Forward speed, m/s", lines: { vx: ["robot", "command"], recordedVx: ["ink", "recorded"] } },
  { title: "Sideways speed, m/s", lines: { vy: ["robot", "command"], recordedVy: ["ink", "recorded"] } },
  { title: "Turn rate, rad/s", lines: { wz: ["robot", "command"], recordedWz: ["ink", "recorded"] } },
  { title: "People tracked", lines: { people: ["person"] } },
  { title: "Pipeline step, ms", lines: { latency: ["truth"] } },
];
const INSET = 3; // px above and below the values
const BREAK = 1; // s without a scan, across which a line is not drawn

// The selected person's charts span their own time. They come from the frames, and break off while the person is hidden.
function chartsOf(person) {
  const [frames, { first, last }] = [run.framesWith(person), run.storyOf(person)];
  const tracks = frames.map((frame) => personIn(frame, person));
  const times = frames.map(({ time }) => time);
  return Object.entries({ gap: "gap, m", speed: "speed, m/s" }).map(([name, title]) => ({
    title: `Person ${person}, from ${first.toFixed(1)} to ${seconds(last)}: ${title}`,
    start: first,
    end: Math.max(last, first + 0.1),
    lines: [{ colour: "person", times, values: tracks.map((track) => (track.hidden ? NaN : track[name])), longest: Infinity }],
  }));
}

function chartsOfRun(start, end) {
  const { time } = run.series;
  const longest = Math.max(BREAK, (8 * (run.end - run.start)) / time.length);
  return CHARTS.map(({ title, lines }) => ({
    title,
    start,
    end,
    lines: Object.entries(lines)
      .filter(([name]) => run.series[name])
      .map(([name, [colour, label]]) => ({ colour, label, times: time, values: run.series[name], longest })),
  }));
}

// Pieces of a line, each a list of { column, low, high }.
function piecesOf({ times, values, longest }, start, end, width) {
  const pieces = [];
  let last = null;
  values.forEach((value, row) => {
    const column = Math.round((width * (times[row] - start)) / (end - start));
    if (Number.isNaN(value) || column < 0 || column > width) return void (last = null);
    if (!last || times[row] - times[row - 1] > longest) pieces.push([(last = { column, low: value, high: value })]);
    else if (last.column !== column) pieces.at(-1).push((last = { column, low: value, high: value }));
    [last.low, last.high] = [Math.min(last.low, value), Math.max(last.high, value)];
  });
  return pieces;
}

function drawChart({ title, lines, start, end }) {
  const canvas = make("canvas", { role: "img", ariaLabel: title });
  const keys = lines.filter(() => lines.length > 1).map(({ colour, label }) => {
    return make("span", {}, make("i", { className: "line", style: `color: ${COLOURS[colour]}` }), label);
  });
  const figure = element("charts").appendChild(make("figure", {}, make("figcaption", {}, title, ...keys), strip(start, end, canvas)));
  const [context, width, height] = [freshContext(canvas), canvas.clientWidth, canvas.clientHeight];
  const drawn = lines.map((line) => piecesOf(line, start, end, width - 1));
  const [low, high] = drawn.flat(2).reduce(([low, high], each) => [Math.min(low, each.low), Math.max(high, each.high)], [0, 0]);
  const top = (value) => INSET + ((height - 2 * INSET) * (high - value)) / (high - low || 1);
  for (const [name, value] of Object.entries({ low, high })) figure.append(make("span", { className: `scale ${name}` }, +value.toFixed(2)));

  context.fillStyle = COLOURS.unseen;
  context.fillRect(0, top(0), width, 1);
  context.lineWidth = 1.3;
  drawn.forEach((pieces, place) => {
    context.strokeStyle = context.fillStyle = COLOURS[lines[place].colour];
    context.beginPath();
    for (const piece of pieces) {
      const [{ column, low, high }] = piece;
      if (piece.length === 1) context.fillRect(column - 1, top(high) - 1.5, 3, top(low) - top(high) + 3);
      context.moveTo(column + 0.5, top(low));
      for (const each of piece) for (const value of [each.low, each.high]) context.lineTo(each.column + 0.5, top(value));
    }
    context.stroke();
  });
}

const drawCharts = whenChanged((run, person, start, end) => {
  const charts = [...(person === null ? [] : chartsOf(person)), ...chartsOfRun(start, end)];
  const box = element("charts");
  box.style.minHeight = `${box.offsetHeight}px`; // or the page would scroll while the box is empty
  box.replaceChildren();
  for (const chart of charts) if (chart.lines.some(({ values }) => values.some(Boolean))) drawChart(chart);
  box.style.minHeight = "";
});

drawers.push(() => {
  drawCharts(run, state.person, ...axis(), element("charts").clientWidth, devicePixelRatio);
  for (const { start, end, style } of document.querySelectorAll(".strip")) {
    style.setProperty("--playhead", (state.t - start) / (end - start));
  }
});
