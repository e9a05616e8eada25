// The buttons, fields and keys, and the clock that plays the frames.

const ZOOM_STEP = 1.5;
const LEAP = 5; // s

const slider = element("slider");
let animation = null;
let isSliding = false; // the clock waits while the slider is held

function play(before, now = before) {
  if (!isSliding) update({ t: state.t + (Math.max(now - before, 0) / 1000) * state.speed });
  if (state.t >= run.end && !isSliding) pause();
  else animation = requestAnimationFrame((next) => play(now, next));
}

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  element("play").textContent = "Play";
}

function togglePlay() {
  if (animation !== null) return pause();
  if (state.t >= run.end) update({ t: run.start });
  element("play").textContent = "Pause";
  play(performance.now());
}

function step(direction, far = false) {
  pause();
  const index = clamp(run.indexAt(state.t) + direction, 0, run.frames.length - 1);
  update({ t: far ? state.t + direction * LEAP : run.frames[index].time });
}

const follow = (on) => update({ follow: +on, x: null, y: null });
const showRun = (index) => jump({ ...DEFAULTS, run: index, span: state.span, speed: state.speed });
const chosen = (id) => (element(id).value === "" ? null : Number(element(id).value));

// Takes 83.5, 83,5 or 1:23.5, with or without an s.
function enterTime() {
  const [, minutes = 0, rest] = element("time").value.trim().match(/^(?:(\d+):)?(\d*[.,]?\d+|\d+[.,])\s*s?$/) ?? [];
  if (rest && element("time").value !== state.t.toFixed(2)) jump({ t: 60 * minutes + Number(rest.replace(",", ".")) });
  else update({});
}

const BUTTONS = {
  play: togglePlay,
  back: (event) => step(-1, event.shiftKey),
  forward: (event) => step(1, event.shiftKey),
  previous: () => stepEvent(-1),
  next: () => stepEvent(1),
  "zoom-in": () => zoom(1 / ZOOM_STEP),
  "zoom-out": () => zoom(ZOOM_STEP),
  centre: () => update({ x: null, y: null, follow: 0, span: DEFAULTS.span }),
};
const KEYS = {
  " ": BUTTONS.play,
  arrowleft: BUTTONS.back,
  arrowright: BUTTONS.forward,
  p: BUTTONS.previous,
  n: BUTTONS.next,
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  0: BUTTONS.centre,
  f: () => follow(!state.follow),
  escape: () => update({ person: null }),
};

for (const [id, action] of Object.entries(BUTTONS)) element(id).onclick = action;
for (const id of ["speed", "window", "kind", "person"]) element(id).onchange = () => update({ [id]: chosen(id) });
element("run")?.addEventListener("change", () => showRun(chosen("run")));
element("follow").onchange = () => follow(element("follow").checked);
element("time").onfocus = ({ target }) => {
  pause();
  target.select();
};
element("time").addEventListener("keydown", ({ key, target }) => key === "Enter" && target.blur());
element("time").onblur = enterTime;
slider.oninput = () => update({ t: slider.valueAsNumber });
slider.addEventListener("pointerdown", ({ button }) => (isSliding = button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, () => (isSliding = false));

document.onclick = ({ target }) => {
  const { event, time, person, run: trip } = target.closest("button")?.dataset ?? {};
  if (event) jumpToEvent(Number(event));
  if (time) jumpTo({ time: Number(time), person: person ? Number(person) : null });
  if (trip) showRun(Number(trip));
  if (trip) element("run").scrollIntoView();
};

// Wherever the focus is, except in the time field. Enter still presses a button, and up and down still change a list.
document.onkeydown = document.onkeyup = (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.target === element("time") || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (event.type === "keydown") action(event);
};

window.onresize = () => update({});
window.onpopstate = () => {
  pause();
  readAddress();
};

drawers.push(() => {
  Object.assign(slider, { min: run.start, max: run.end, ariaValueText: seconds(state.t) });
  if (!isSliding) slider.value = state.t;
  if (document.activeElement !== element("time")) element("time").value = state.t.toFixed(2);
  for (const id of ["speed", "window", "run"]) if (element(id)) element(id).value = state[id];
  Object.assign(element("follow"), { checked: Boolean(state.follow), disabled: state.person === null });
});
readAddress();
