// What keys, the mouse and fingers do to the charts.

const LEAST_DRAG = 8; // Pixels. A shorter movement is a click.
const ZOOM_FACTORS = { in: 2, out: 0.5, whole: 0 };
const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "whole" };

let press = null; // Where a button or a finger went down: its event, and whether that was on the strip.

function zoom(direction) {
  zoomBy(ZOOM_FACTORS[direction], current());
  if (place.zoom === null) place.first = 0;
  draw();
}

function callAfterKey(key) {
  const { steps, first, last } = data.keys;
  if (Object.hasOwn(steps, key)) return current() + steps[key];
  if (first.includes(key)) return 0;
  if (last.includes(key)) return lastCall();
  if (key === "[") return promptStart(Math.max(current() - 1, 0));
  return key === "]" ? promptEnd(current()) : null;
}

function onChartKey(event) {
  // Many layouts need AltGr or Option for a bracket.
  const isBracket = event.altKey && "[]".includes(event.key);
  if (!data || event.metaKey || ((event.ctrlKey || event.altKey) && !isBracket)) return;
  if (Object.hasOwn(ZOOM_KEYS, event.key)) return zoom(ZOOM_KEYS[event.key]);
  const named = (event.shiftKey ? "shift+" : "") + event.key.replace("Arrow", "").toLowerCase();
  const index = callAfterKey(event.key.length === 1 ? event.key : named);
  if (index === null) return;
  event.preventDefault();
  pointer = null;
  setCursor(index);
  scrollToCursor();
  draw();
}

function followStrip(event) {
  const span = Math.max(data.calls.length, shownCount());
  setCursor(Math.floor(fractionAcross(find("#overview"), event) * span));
  place.first = current() - Math.floor(shownCount() / 2);
  draw();
}

addEventListener("pointerdown", (event) => {
  if (!data || event.button !== 0 || !event.isPrimary) return;
  const isOnStrip = Boolean(event.target.closest("#overview"));
  press = isOnStrip || callUnder(event) !== null ? { event, isOnStrip } : null;
  if (isOnStrip) followStrip(event);
});

addEventListener("pointermove", (event) => {
  if (!data) return;
  pointer = event.pointerType === "touch" ? null : event;
  // The button was let go outside the window.
  if (!event.buttons) press = selection = null;
  if (press?.isOnStrip) return followStrip(event);
  if (press && (selection || Math.abs(event.clientX - press.event.clientX) >= LEAST_DRAG)) {
    const ends = [callInLine(press.event), callInLine(event)];
    selection = [Math.min(...ends), Math.max(...ends)];
  }
  drawHover();
});

addEventListener("pointerup", () => {
  if (!data || !press) return;
  if (selection) {
    const [from, to] = selection;
    showRange(from, to - from + 1);
    setCursor(clamp(current(), from, to));
  } else if (!press.isOnStrip) {
    setCursor(callUnder(press.event) ?? current());
  }
  press = selection = null;
  draw();
});

// The browser has taken over a finger to scroll the page.
addEventListener("pointercancel", () => {
  press = selection = null;
  draw();
});

document.documentElement.addEventListener("pointerleave", () => {
  pointer = null;
  if (data) drawHover();
});

function onWheel(event) {
  if (!data || callUnder(event) === null) return;
  const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
  if (event.ctrlKey) {
    // A pinch on a touchpad arrives like this too.
    zoomBy(2 ** clamp(-event.deltaY / 100, -1, 1), callInLine(event));
  } else if (across && Math.abs(across) >= Math.abs(event.deltaY)) {
    const calls = Math.sign(across) * Math.ceil((Math.abs(across) * shownCount()) / plotWidth());
    place.first += calls;
    setCursor(current() + calls);
  } else {
    return;
  }
  event.preventDefault();
  draw();
}
addEventListener("wheel", onWheel, { passive: false });
