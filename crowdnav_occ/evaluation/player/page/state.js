// What is shown. Every control calls `update` or `jump`, every part draws from `state`, and the address holds it.

const DEFAULTS = {
  run: 0,
  t: null, // s
  span: 12, // m across the map's shorter side
  x: null, // the map's centre, once it is panned; until then the robot, or the person who is followed
  y: null,
  person: null,
  follow: 0,
  event: null, // the one last jumped to
  kind: null, // of the events that are listed
  window: 0, // s on the timeline and the charts; 0 is the whole run
  speed: 1,
};
const SPANS = [2, 500];
const ADDRESS_PERIOD = 350; // ms; browsers refuse more frequent changes

const RUN_TEXTS = document.querySelectorAll("script.run");
const state = { ...DEFAULTS };
const drawers = []; // functions that draw a part of the page
let run;
let addressTimer = null;

const load = whenChanged((index) => (run = new Run(RUN_TEXTS[index].textContent)));

// An address may have been edited, or belong to another report, so nothing is taken on trust.
function update(changes) {
  Object.assign(state, changes);
  if (!RUN_TEXTS[state.run]) state.run = 0;
  load(state.run);
  state.t = clamp(state.t ?? run.frames[0].time, run.start, run.end);
  state.span = clamp(state.span, ...SPANS);
  if (state.x === null || state.y === null) state.x = state.y = null;
  if (!run.people[state.person]) Object.assign(state, { person: null, follow: 0 });
  if (!run.events[state.event]) state.event = null;
  if (!run.counts[KINDS[state.kind]?.name]) state.kind = null;
  for (const name of ["window", "speed"]) {
    if (![...element(name).options].some(({ value }) => +value === state[name])) state[name] = DEFAULTS[name];
  }
  for (const draw of drawers) draw();
  if (addressTimer === null) keepAddress();
}

function address() {
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(changed.map(([name, value]) => [name, +value.toFixed(3)]))}`;
}

function keepAddress() {
  const isStale = location.hash !== address();
  if (isStale) history.replaceState(null, "", address());
  addressTimer = isStale ? setTimeout(keepAddress, ADDRESS_PERIOD) : null;
}

function readAddress() {
  const given = [...new URLSearchParams(location.hash.slice(1))];
  const known = given.filter(([name, text]) => Object.hasOwn(DEFAULTS, name) && text && Number.isFinite(+text));
  update({ ...DEFAULTS, ...Object.fromEntries(known.map(([name, text]) => [name, +text])) });
}

// As `update`, but playing stops and Back returns to the view before.
function jump(changes) {
  pause();
  history.replaceState(null, "", address());
  history.pushState(null, "", address());
  clearTimeout(addressTimer);
  addressTimer = null;
  update(changes);
}

// Show a moment round the robot, from far enough to see the person or the place concerned.
function jumpTo({ time, person = null, point = null, kind }, event = null) {
  const frame = run.frameAt(time);
  const place = personIn(frame, person)?.place ?? (kind === "goal" ? null : point) ?? frame.pose;
  const reach = Math.max(Math.abs(place[0] - frame.pose[0]), Math.abs(place[1] - frame.pose[1]));
  const follow = person === state.person ? state.follow : 0;
  jump({ t: time, person, follow, event, x: null, y: null, span: Math.max(state.span, Math.ceil(2.2 * reach + 1)) });
  const map = element("map").getBoundingClientRect();
  if (map.top < 0 || map.top + map.height / 2 > innerHeight) element("player").scrollIntoView();
}

const jumpToEvent = (index) => jumpTo(run.events[index], index);
