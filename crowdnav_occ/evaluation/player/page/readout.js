// The present moment and the selected person, in words.

function describe([vx, vy, wz]) {
  return `${fixed(vx)} m/s${+fixed(vy) ? `, ${fixed(vy)} m/s left` : ""}, ${fixed(wz)} rad/s`;
}

const drawReadout = whenChanged((frame) => {
  const silent = frame.layouts.filter((layout) => !layout.at(-1)).length;
  const rows = {
    Scan: `${frame.time.toFixed(2)} s${run.series.scored && frame.truth === undefined ? ", unscored" : ""}`,
    Status: frame.status,
    Command: frame.goal ? describe(frame.command) : "none",
  };
  if (silent) rows.Scan += `; no reading from ${silent} of ${frame.layouts.length} lidars`;
  if (run.counts.guard) rows.Wanted = frame.wanted ? describe(frame.wanted) : "the same";
  if (run.series.recordedVx) rows.Recorded = frame.recorded ? describe(frame.recorded) : "none";
  const cells = Object.entries(rows).flatMap(([name, text]) => [make("dt", {}, name), make("dd", { id: name.toLowerCase() }, text)]);
  element("readout").replaceChildren(...cells);
  element("status").style.color = frame.wanted ? COLOURS.alert : "";
});

const drawChoices = whenChanged((ids, selected) => {
  const options = [...new Set([...ids.split(",").map(Number), selected])].filter(Boolean).sort((one, other) => one - other);
  element("person").replaceChildren(new Option("Select a person", ""), ...options.map((id) => new Option(`Person ${id}`, id)));
  element("person").value = selected ?? "";
});

const drawStory = whenChanged((run, person) => {
  const story = run.storyOf(person);
  if (!story) return element("person-story").replaceChildren();
  const link = (first, last = first) => {
    const onclick = () => jumpTo({ time: run.frameWith(person, first)?.time ?? first, person });
    return make("button", { className: "jump", onclick }, last > first ? `${first.toFixed(1)} to ${seconds(last)}` : seconds(first));
  };
  const parts = ["Tracked from ", link(story.first), " to ", link(story.last), ". "];
  if (story.gap !== null) parts.push(`Least gap ${fixed(story.gap)} m, at `, link(story.closest), ". ");
  parts.push(story.spells ? `Hidden ${story.spells === 1 ? "once" : `${story.spells} times`}: ` : "Never hidden");
  story.hidden.forEach((spell, place) => parts.push(place ? ", " : "", link(...spell)));
  element("person-story").replaceChildren(...parts, story.spells > story.hidden.length ? ", and more." : ".");
});

function personNow(frame) {
  const person = personIn(frame, state.person);
  if (!person) return state.person === null ? "Nobody is selected." : "Not tracked as a person in this scan.";
  const place = person.hidden ? `hidden, last seen ${seconds(person.unseen)} ago` : `gap ${fixed(person.gap)} m`;
  return `${fixed(person.speed)} m/s, ${place}; ${Math.round(100 * person.probability)}% likely a person.`;
}

drawers.push(() => {
  const frame = run.frameAt(state.t);
  drawReadout(frame);
  drawChoices(frame.ids.join(), state.person);
  drawStory(run, state.person);
  element("person-now").textContent = personNow(frame);
  element("thinned").textContent =
    run.stride > 1
      ? `This run is long, so the map holds one scan in ${run.stride}, and each event's. So do a selected person's charts; ` +
        `everything else uses every scan.${element("run") ? "" : " Replay a part with --start and --end to see it all."}`
      : "";
});
