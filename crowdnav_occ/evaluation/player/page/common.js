// Small tools that every part uses.

const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const seconds = (time) => `${time.toFixed(1)} s`;
const fixed = (value) => (Math.abs(value) < 0.005 ? 0 : value).toFixed(2);

// Strings among the children become text, never markup.
function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A cleared context that counts in CSS pixels, as sharp as the screen.
function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.lineJoin = context.lineCap = "round";
  return context;
}

// Wraps `action` so that it runs only when it is given other arguments than the last time.
function whenChanged(action) {
  let last = null;
  return (...values) => {
    if (last?.every((value, place) => Object.is(value, values[place]))) return;
    last = values;
    action(...values);
  };
}
