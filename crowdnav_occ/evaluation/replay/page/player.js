// The controls, and the clock that plays the frames.

const START = FRAMES[0].time;
const element = (id) => document.getElementById(id);
const slider = element("slider");
const mapView = new MapView(element("map"));
const charts = CHARTS.map((chart) => new Chart(element("charts"), chart, seek));
let playhead = START;
let animation = null;

function describe([vx, vy, wz]) {
  const sideways = vy ? `, ${vy.toFixed(2)} m/s left` : "";
  return `${vx.toFixed(2)} m/s${sideways}, ${wz.toFixed(2)} rad/s`;
}

function show() {
  const frame = FRAMES[slider.valueAsNumber];
  mapView.draw(slider.valueAsNumber, Number(element("span").value));
  for (const chart of charts) chart.draw(slider.valueAsNumber);
  element("time").textContent = `${frame.time.toFixed(2)} s`;
  element("status").textContent = frame.status;
  element("status").classList.toggle("guarded", Boolean(frame.guarded && frame.goal));
  element("command").textContent = frame.goal ? describe(frame.command) : "not driving";
  element("recorded").textContent = frame.recorded ? describe(frame.recorded) : "no command";
  slider.setAttribute("aria-valuetext", element("time").textContent);
}

function seek(time) {
  playhead = time;
  const index = Math.max(FRAMES.findLastIndex((frame) => frame.time <= time + 0.001), 0);
  if (index === slider.valueAsNumber) return;
  slider.value = index;
  show();
}

function play(before, now = before) {
  seek(playhead + (Math.max(now - before, 0) / 1000) * Number(element("speed").value));
  if (playhead >= FRAMES.at(-1).time) pause();
  else animation = requestAnimationFrame((next) => play(now, next));
}

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  element("play").textContent = "Play";
}

element("play").onclick = () => {
  if (animation !== null) return pause();
  if (slider.value === slider.max) seek(START);
  element("play").textContent = "Pause";
  play(performance.now());
};
slider.oninput = () => {
  playhead = FRAMES[slider.valueAsNumber].time;
  show();
};
for (const button of document.querySelectorAll(".jump")) {
  button.onclick = () => {
    pause();
    seek(Number(button.dataset.time));
    element("player").scrollIntoView();
  };
}
element("span").onchange = window.onresize = show;
slider.max = FRAMES.length - 1;
show();
