// Moves the cursor and scrolls the charts. Every figure, word and scale arrives ready from the server.
"use strict";

const NARROWEST_CALL = 4; // Pixels.
const WIDEST_CALL = 72;
const [PROMPT, WINDOW, MARK, READINGS, DETAIL] = [0, 1, 2, 3, 4];

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

let data = null;
let cursor = null; // Null follows the newest call.
let first = 0; // The first call on screen.
let shown = 1; // How many calls the charts have room for.
let pointer = null;

const lastCall = () => data.calls.length - 1;
const current = () => (cursor === null ? lastCall() : Math.min(cursor, lastCall()));
const startsPrompt = (index) => index === 0 || data.calls[index - 1][PROMPT] !== data.calls[index][PROMPT];

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const line = (number) => element("span", "", ...data.lines[number].map(([text, style]) => element("span", style, text)));

function lay(node, start, count, from = first, among = shown) {
  node.style.left = `${(100 * (start - from)) / among}%`;
  node.style.width = `${(100 * count) / among}%`;
  return node;
}

function promptStart(index) {
  while (!startsPrompt(index)) index--;
  return index;
}

function promptEnd(index) {
  do index++;
  while (index <= lastCall() && !startsPrompt(index));
  return index;
}

const placeOf = (index) => `call ${(index + 1).toLocaleString("en")} · prompt ${data.calls[index][PROMPT]}`;

function drawAxis(pixelsPerCall) {
  const end = Math.min(first + shown, data.calls.length);
  const selected = Math.max(promptStart(current()), first);
  const room = (index) => (String(data.calls[index][PROMPT]).length * 7 + 10) / pixelsPerCall;
  const nodes = [];
  let free = first;
  for (let index = first; index < end; index++) {
    const call = data.calls[index];
    if (data.lines[call[MARK]].length) nodes.push(lay(element("div", "mark", line(call[MARK])), index, 1));
    if (index !== first && !startsPrompt(index)) continue;
    // The cursor's prompt always has its number, and the others where there is room.
    const numbered = index === selected || (index >= free && (index > selected || index + room(index) <= selected));
    if (numbered) free = index + room(index);
    const kind = `prompt${startsPrompt(index) ? " tick" : ""}${index === selected ? " current" : ""}`;
    const label = numbered ? [element("span", "", String(call[PROMPT]))] : [];
    nodes.push(lay(element("div", kind, ...label), index, Math.min(promptEnd(index), end) - index));
  }
  one("#axis").replaceChildren(...nodes);
}

function draw() {
  if (!data) {
    delete document.body.dataset.cursor;
    return;
  }
  const index = current();
  const call = data.calls[index];
  const count = data.calls.length;
  const pixels = Math.max(one(".plot").clientWidth, WIDEST_CALL);
  shown = clamp(count, Math.floor(pixels / WIDEST_CALL), Math.floor(pixels / NARROWEST_CALL));
  const margin = Math.floor(shown / 10);
  first = clamp(clamp(first, index + margin + 1 - shown, index - margin), 0, count - shown);

  all("#charts figure").forEach((figure, chart) => {
    Object.assign(figure.querySelector("svg").viewBox.baseVal, { x: first, width: shown });
    figure.querySelector(".reading").replaceChildren(line(call[READINGS][chart]));
    lay(figure.querySelector(".cursor"), index, 1);
  });
  one(".summary").textContent = data.summaries[call[WINDOW]];
  one("#place").replaceChildren(placeOf(index), cursor === null ? element("span", "ok", " · following") : "");
  one("#detail").replaceChildren(...call[DETAIL].map(line));
  one("#overview").hidden = count <= shown;
  lay(one("#shown"), first, shown, 0, count);
  drawAxis(pixels / shown);
  drawHover();
  document.body.dataset.cursor = index;
}

function fractionAcross(node, event) {
  const box = node.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

function callUnder(event) {
  if (!event || !document.elementFromPoint(event.clientX, event.clientY)?.closest("#charts")) return null;
  const index = first + Math.floor(fractionAcross(one(".plot"), event) * shown);
  return index >= first && index <= lastCall() && index < first + shown ? index : null;
}

function drawHover() {
  const index = callUnder(pointer);
  const tip = one("#tip");
  for (const node of [tip, ...all(".hover")]) node.hidden = index === null;
  if (index === null) return;
  for (const node of all(".hover")) lay(node, index, 1);
  const call = data.calls[index];
  const readings = all("#charts h3").flatMap((title, chart) => [
    element("span", "muted", title.textContent),
    line(call[READINGS][chart]),
  ]);
  tip.replaceChildren(
    element("div", "strong", placeOf(index)),
    element("div", "readings", ...readings),
    element("div", "parts", ...call[DETAIL].map(line)),
  );
  const toRight = pointer.clientX + 16 + tip.offsetWidth < document.documentElement.clientWidth;
  tip.style.left = `${Math.max(toRight ? pointer.clientX + 16 : pointer.clientX - 16 - tip.offsetWidth, 0)}px`;
  tip.style.top = `${clamp(pointer.clientY + 16, 0, innerHeight - tip.offsetHeight - 8)}px`;
}

// Moving onto the newest call follows it again.
function moveTo(index) {
  cursor = index >= lastCall() ? null : Math.max(index, 0);
  draw();
}

function afterKey(key) {
  const { steps, first: toFirst, last: toLast } = data.keys;
  if (Object.hasOwn(steps, key)) return current() + steps[key];
  if (toFirst.includes(key)) return 0;
  if (toLast.includes(key)) return lastCall();
  if (key === "[") return promptStart(Math.max(current() - 1, 0));
  return key === "]" ? promptEnd(current()) : null;
}

function load() {
  data = JSON.parse(one("#calls")?.textContent ?? "null");
  draw();
}

addEventListener("keydown", (event) => {
  // Many layouts need AltGr or Option for a bracket.
  const bracket = event.altKey && "[]".includes(event.key);
  if (!data || event.metaKey || ((event.ctrlKey || event.altKey) && !bracket)) return;
  const named = (event.shiftKey ? "shift+" : "") + event.key.replace("Arrow", "").toLowerCase();
  const index = afterKey(event.key.length === 1 ? event.key : named);
  if (index === null) return;
  event.preventDefault();
  pointer = null;
  moveTo(index);
});

function point(event) {
  if (!data) return;
  pointer = event;
  const dragging = event.buttons === 1;
  if (dragging && event.target.closest?.("#overview")) {
    const index = Math.floor(fractionAcross(one("#overview"), event) * data.calls.length);
    first = index - Math.floor(shown / 2);
    moveTo(index);
  } else if (event.type === "pointerdown" && dragging && callUnder(event) !== null) {
    moveTo(callUnder(event));
  } else {
    drawHover();
  }
}
addEventListener("pointerdown", point);
addEventListener("pointermove", point);
document.documentElement.addEventListener("pointerleave", () => {
  pointer = null;
  if (data) drawHover();
});

addEventListener(
  "wheel",
  (event) => {
    const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (!data || callUnder(event) === null || Math.abs(across) < Math.abs(event.deltaY) || !across) return;
    event.preventDefault();
    const calls = Math.sign(across) * Math.ceil(Math.abs(across) / NARROWEST_CALL);
    first += calls;
    moveTo(current() + calls);
  },
  { passive: false },
);

addEventListener("scroll", () => data && drawHover());
addEventListener("resize", draw);

// A host such as VS Code posts a newer page; only its content is taken, and no script in it runs.
addEventListener("message", ({ data: message }) => {
  if (message?.type !== "costline.update") return;
  const newer = new DOMParser().parseFromString(message.html, "text/html");
  const content = newer.querySelector("main");
  if (!content) return;
  const [left, top] = [scrollX, scrollY];
  document.title = newer.title;
  one("main").replaceWith(content);
  load();
  scrollTo(left, top);
});

load();
