// The axis of time, the lanes of events along it, and the same events as a list.

const kindOf = (event) => KINDS.find(({ name }) => name === event.kind);
const isListed = (event) => state.kind === null || kindOf(event) === KINDS[state.kind];

// The [start, end] that the lanes and the charts show.
function axis() {
  if (!state.window || state.window >= run.end - run.start) return [run.start, Math.max(run.end, run.start + 0.1)];
  const start = run.start + state.window * Math.floor((state.t - run.start) / state.window);
  return [start, start + state.window];
}

// A box from one time to another. A click or a tap moves the time, and so does dragging the mouse; scrolling by touch does not.
function strip(start, end, ...children) {
  const made = make("div", { className: "strip", start, end }, ...children);
  const seek = ({ clientX }) => {
    const { left, width } = made.getBoundingClientRect();
    update({ t: run.frameAt(start + clamp((clientX - left) / width, 0, 0.9999) * (end - start)).time });
  };
  let isPressed = false;
  made.addEventListener("pointerdown", (event) => (isPressed = event.pointerType === "mouse" && !event.target.matches(".mark")));
  made.addEventListener("pointerleave", () => (isPressed = false));
  made.addEventListener("pointermove", (event) => isPressed && event.buttons === 1 && seek(event));
  made.addEventListener("click", (event) => event.target.matches(".mark") || seek(event));
  return made;
}

const drawLanes = whenChanged((run, start, end) => {
  const percent = (duration) => `${(100 * duration) / (end - start)}%`;
  const along = (box, first, last) => {
    if (last < start || first > end) return [];
    Object.assign(box.style, { left: `min(${percent(first - start)}, 100% - 5px)`, width: percent(last - first) });
    return [box];
  };
  const lane = (label, boxes) => make("div", { className: "lane" }, make("span", {}, label), strip(start, end, ...boxes));
  const marksOf = (kind) =>
    run.events.flatMap((event, index) => {
      if (event.kind !== kind.name) return [];
      // The list of events serves the keyboard.
      const mark = make("button", { className: "mark", tabIndex: -1, title: `${seconds(event.time)}: ${event.text}` });
      mark.dataset.event = index;
      mark.style.background = COLOURS[kind.colour];
      return along(mark, event.start, event.end);
    });
  const lanes = KINDS.filter(({ name }) => run.counts[name]).map((kind) => lane(kind.label, marksOf(kind)));
  const unscored = run.unscored.flatMap(([first, last]) =>
    along(make("div", { className: "unscored", title: `No truth from ${seconds(first)} to ${seconds(last)}` }), first, last),
  );
  if (run.unscored.length) lanes.push(lane("Unscored", unscored));
  element("timeline").replaceChildren(...(lanes.length ? lanes : [lane("No events", [])]));
  const part = state.window && state.window < run.end - run.start ? `, a part of the run, which ends at ${seconds(run.end)}` : "";
  element("range").textContent = `${seconds(start)} to ${seconds(end)}${part}`;
});

const drawList = whenChanged((run, kind) => {
  const kept = (name) => run.events.filter((event) => event.kind === name).length;
  const options = KINDS.flatMap(({ name, label }, index) => (kept(name) ? new Option(`${label} (${kept(name)})`, index) : []));
  element("kind").replaceChildren(new Option(`all (${run.events.length})`, ""), ...options);
  element("kind").value = kind ?? "";
  const cut = KINDS.filter(({ name }) => run.counts[name] > kept(name));
  const counts = cut.map(({ name, label }) => `${label.toLowerCase()} ${kept(name)} of ${run.counts[name]}`);
  element("left-out").textContent = cut.length ? `Only the largest are marked: ${counts.join(", ")}.` : "";
  const rows = run.events.flatMap((event, index) => {
    if (!isListed(event)) return [];
    const lasting = event.end - event.start >= 0.5 ? ` (${seconds(event.start)} to ${seconds(event.end)})` : "";
    const cells = [seconds(event.time), kindOf(event).label, event.text + lasting].map((text) => make("span", {}, text));
    const button = make("button", {}, ...cells);
    button.dataset.event = index;
    return make("li", {}, button);
  });
  element("events").replaceChildren(...rows);
});

const showCurrent = whenChanged((event) => {
  for (const each of document.querySelectorAll(".current")) each.classList.remove("current");
  for (const each of document.querySelectorAll(`[data-event="${event}"]`)) each.classList.add("current");
  const [list, row] = [element("events"), document.querySelector("#events .current")?.parentElement];
  if (row) list.scrollTop = clamp(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight, row.offsetTop);
});

// Events at one time are taken in turn.
function stepEvent(direction) {
  const isCurrent = Math.abs(run.events[state.event]?.time - state.t) < SAME_TIME;
  const isBeyond = (event, index) => direction * (isCurrent ? index - state.event : event.time - state.t) > 0;
  const index = run.events[direction > 0 ? "findIndex" : "findLastIndex"]((event, place) => isListed(event) && isBeyond(event, place));
  if (index >= 0) jumpToEvent(index);
}

drawers.push(() => {
  const [start, end] = axis();
  drawLanes(run, start, end);
  drawList(run, state.kind);
  showCurrent(state.event, run, state.kind, start, end);
});
