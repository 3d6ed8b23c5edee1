// Moves the cursor and scrolls the charts. Every figure, word and scale arrives ready from the server.
"use strict";

const NARROWEST_CALL = 4; // Pixels.
const WIDEST_CALL = 72;
// The members of each item of `data.calls`.
const [PROMPT, CONTEXT_WINDOW, MARK, READINGS, DETAIL] = [0, 1, 2, 3, 4];

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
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

function lineElement(number) {
  const spans = data.lines[number].map(([text, style]) => element("span", style, text));
  return element("span", "", ...spans);
}

// Puts a node over `count` calls from `start`, in a parent that spans `among` calls from `from`.
function position(node, start, count, from = first, among = shown) {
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

const callName = (index) => `call ${(index + 1).toLocaleString("en")} · prompt ${data.calls[index][PROMPT]}`;

function drawAxis(pixelsPerCall) {
  const end = Math.min(first + shown, data.calls.length);
  const selected = Math.max(promptStart(current()), first);
  // How many calls wide a prompt's number is, at about 7 pixels a digit and 10 of padding.
  const numberWidth = (index) => (String(data.calls[index][PROMPT]).length * 7 + 10) / pixelsPerCall;
  const nodes = [];
  let firstWithRoom = first;
  for (let index = first; index < end; index++) {
    const call = data.calls[index];
    if (data.lines[call[MARK]].length) nodes.push(position(element("div", "mark", lineElement(call[MARK])), index, 1));
    if (index !== first && !startsPrompt(index)) continue;
    // The cursor's prompt always has its number, and the others where there is room.
    const clearOfSelected = index > selected || index + numberWidth(index) <= selected;
    const numbered = index === selected || (index >= firstWithRoom && clearOfSelected);
    if (numbered) firstWithRoom = index + numberWidth(index);
    const kind = `prompt${startsPrompt(index) ? " tick" : ""}${index === selected ? " current" : ""}`;
    const label = numbered ? [element("span", "", String(call[PROMPT]))] : [];
    nodes.push(position(element("div", kind, ...label), index, Math.min(promptEnd(index), end) - index));
  }
  find("#axis").replaceChildren(...nodes);
}

function draw() {
  if (!data) {
    delete document.body.dataset.cursor;
    return;
  }
  const index = current();
  const call = data.calls[index];
  const count = data.calls.length;
  const pixels = Math.max(find(".plot").clientWidth, WIDEST_CALL);
  shown = clamp(count, Math.floor(pixels / WIDEST_CALL), Math.floor(pixels / NARROWEST_CALL));
  // Scroll only as far as keeps the cursor a little away from both edges.
  const margin = Math.floor(shown / 10);
  first = clamp(first, index + margin + 1 - shown, index - margin);
  first = clamp(first, 0, count - shown);

  findAll("#charts figure").forEach((figure, chart) => {
    Object.assign(figure.querySelector("svg").viewBox.baseVal, { x: first, width: shown });
    figure.querySelector(".reading").replaceChildren(lineElement(call[READINGS][chart]));
    position(figure.querySelector(".cursor"), index, 1);
  });
  find(".summary").textContent = data.summaries[call[CONTEXT_WINDOW]];
  find("#place").replaceChildren(callName(index), cursor === null ? element("span", "ok", " · following") : "");
  find("#detail").replaceChildren(...call[DETAIL].map(lineElement));
  find("#overview").hidden = count <= shown;
  position(find("#shown"), first, shown, 0, count);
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
  const index = first + Math.floor(fractionAcross(find(".plot"), event) * shown);
  return index >= first && index <= lastCall() && index < first + shown ? index : null;
}

function drawHover() {
  const index = callUnder(pointer);
  const tip = find("#tip");
  for (const node of [tip, ...findAll(".hover")]) node.hidden = index === null;
  if (index === null) return;
  for (const node of findAll(".hover")) position(node, index, 1);
  const call = data.calls[index];
  const readings = findAll("#charts h3").flatMap((title, chart) => [
    element("span", "muted", title.textContent),
    lineElement(call[READINGS][chart]),
  ]);
  tip.replaceChildren(
    element("div", "strong", callName(index)),
    element("div", "readings", ...readings),
    element("div", "parts", ...call[DETAIL].map(lineElement)),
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

function callAfterKey(key) {
  const { steps, first: toFirst, last: toLast } = data.keys;
  if (Object.hasOwn(steps, key)) return current() + steps[key];
  if (toFirst.includes(key)) return 0;
  if (toLast.includes(key)) return lastCall();
  if (key === "[") return promptStart(Math.max(current() - 1, 0));
  return key === "]" ? promptEnd(current()) : null;
}

function load() {
  data = JSON.parse(find("#calls")?.textContent ?? "null");
  draw();
}

addEventListener("keydown", (event) => {
  // Many layouts need AltGr or Option for a bracket.
  const bracket = event.altKey && "[]".includes(event.key);
  if (!data || event.metaKey || ((event.ctrlKey || event.altKey) && !bracket)) return;
  const named = (event.shiftKey ? "shift+" : "") + event.key.replace("Arrow", "").toLowerCase();
  const index = callAfterKey(event.key.length === 1 ? event.key : named);
  if (index === null) return;
  event.preventDefault();
  pointer = null;
  moveTo(index);
});

function onPointer(event) {
  if (!data) return;
  pointer = event;
  const dragging = event.buttons === 1;
  if (dragging && event.target.closest?.("#overview")) {
    const index = Math.floor(fractionAcross(find("#overview"), event) * data.calls.length);
    first = index - Math.floor(shown / 2);
    moveTo(index);
  } else if (event.type === "pointerdown" && dragging && callUnder(event) !== null) {
    moveTo(callUnder(event));
  } else {
    drawHover();
  }
}
addEventListener("pointerdown", onPointer);
addEventListener("pointermove", onPointer);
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
  find("main").replaceWith(content);
  load();
  scrollTo(left, top);
});

load();
