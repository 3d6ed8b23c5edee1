// Draws the cursor, the axis and the tooltip over the charts of the view on show, and scrolls and zooms them.

// In pixels.
const WIDEST_CALL = 72;
const READABLE_CALL = 8;
const MARK_WIDTH = 9;
const TICK_ROOM = 5;
const PLOT_ON_PAPER = 600;
// The members of each item of `data.calls`.
const [PROMPT, CONTEXT_WINDOW, MARK, READINGS, DETAIL, COST] = [0, 1, 2, 3, 4, 5];

let data = null; // Null in a view that has no charts.
let place = null;
let placeOnScreen = null; // Set while the page is being printed.
let pointer = null; // The last event of a mouse that is over the page.
let selection = null; // The calls that are being dragged across, as [first, last].

// A null cursor follows the newest call, and a null zoom shows every call. Otherwise `zoom` calls show from `first`.
const newPlace = () => ({ cursor: null, first: 0, zoom: null });

const lastCall = () => data.calls.length - 1;
const current = () => (place.cursor === null ? lastCall() : Math.min(place.cursor, lastCall()));
const startsPrompt = (index) => index === 0 || data.calls[index - 1][PROMPT] !== data.calls[index][PROMPT];
const plotWidth = () => (placeOnScreen ? PLOT_ON_PAPER : Math.max(find(".plot").clientWidth, WIDEST_CALL));
const fewestShown = () => Math.floor(plotWidth() / WIDEST_CALL);
const shownCount = () => Math.max(Math.min(place.zoom ?? Infinity, data.calls.length), fewestShown());
const callName = (index) => `call ${(index + 1).toLocaleString("en")} · prompt ${data.calls[index][PROMPT]}`;

function lineElement(number) {
  const spans = data.lines[number].map(([text, style]) => element("span", style, text));
  return element("span", "", ...spans);
}

function promptWords(index) {
  const words = data.words[data.calls[index][PROMPT]];
  return words ? [element("bdi", "", words)] : [];
}

// Puts a node over `count` calls from `start`, in a parent that spans `among` calls from `from`.
function position(node, start, count, from, among) {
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

// The signs of compactions and cache misses, less those that would overlap.
function axisMarks(first, shown, pixelsPerCall) {
  const nodes = [];
  for (let index = first; index < first + shown && index <= lastCall(); index++) {
    const line = data.calls[index][MARK];
    if (!data.lines[line].length) continue;
    nodes.push(position(element("div", "mark", lineElement(line)), index, 1, first, shown));
    index += Math.floor(MARK_WIDTH / pixelsPerCall / 2);
  }
  return nodes;
}

// The cursor's prompt always has its tick and its number, and the others where there is room.
function axisPrompts(first, shown, pixelsPerCall) {
  const end = Math.min(first + shown, data.calls.length);
  const selected = current() < first ? -1 : Math.max(promptStart(current()), first);
  // How many calls wide a prompt's number is, at about 7 pixels a digit and 10 of padding.
  const numberWidth = (index) => (String(data.calls[index][PROMPT]).length * 7 + 10) / pixelsPerCall;
  const nodes = [];
  let [roomForTick, roomForNumber] = [first, first];
  for (let index = first; index < end; index = promptEnd(index)) {
    if (index < roomForTick && index !== selected) continue;
    roomForTick = index + TICK_ROOM / pixelsPerCall;
    const numberEnd = index + numberWidth(index);
    const isAtEdge = numberEnd > first + shown;
    const clearOfSelected = index > selected || numberEnd <= Math.min(selected, first + shown - numberWidth(index));
    const numbered = index === selected || (index >= roomForNumber && clearOfSelected && !isAtEdge);
    if (numbered) roomForNumber = numberEnd;
    const kinds = ["prompt", startsPrompt(index) && "tick", index === selected && "current", isAtEdge && "at-edge"];
    const kind = kinds.filter(Boolean).join(" ");
    const label = numbered ? [element("span", "", String(data.calls[index][PROMPT]))] : [];
    nodes.push(position(element("div", kind, ...label), index, Math.min(promptEnd(index), end) - index, first, shown));
  }
  return nodes;
}

function draw() {
  if (!data) {
    delete document.body.dataset.cursor;
    return;
  }
  const index = current();
  const call = data.calls[index];
  const count = data.calls.length;
  const shown = shownCount();
  const pixelsPerCall = plotWidth() / shown;
  const first = (place.first = clamp(place.first, 0, count - shown));

  find("#charts").style.setProperty("--call", `${pixelsPerCall}px`);
  findAll("#charts figure").forEach((figure, chart) => {
    const box = figure.querySelector("svg").viewBox.baseVal;
    // Setting it repaints every bar, even when nothing changes.
    if (box.x !== first || box.width !== shown) Object.assign(box, { x: first, width: shown });
    figure.querySelector(".reading").replaceChildren(lineElement(call[READINGS][chart]));
    position(figure.querySelector(".cursor"), index, 1, first, shown).hidden = index < first || index >= first + shown;
  });
  find(".summary").textContent = data.summaries[call[CONTEXT_WINDOW]];
  const isFollowing = place.cursor === null && isLive();
  find("#place").replaceChildren(callName(index), isFollowing ? element("span", "ok", " · following") : "");
  find("#words").replaceChildren(element("span", "muted", `Prompt ${call[PROMPT]} `), ...promptWords(index));
  find("#detail").replaceChildren(...call[DETAIL].map(lineElement));
  position(find("#shown"), first, shown, 0, count).hidden = shown >= count;
  find("#overview svg").style.width = `${100 * Math.min(count / shown, 1)}%`;
  const canZoom = { in: shown > fewestShown(), out: shown < count, whole: shown < count };
  // Not `disabled`, which would take the keyboard's focus from the button that was just pressed.
  for (const button of findAll("[data-zoom]")) button.ariaDisabled = !canZoom[button.dataset.zoom];
  const axis = [...axisMarks(first, shown, pixelsPerCall), ...axisPrompts(first, shown, pixelsPerCall)];
  find("#axis").replaceChildren(...axis);
  drawHover();
  document.body.dataset.cursor = index;
}

function fractionAcross(node, event) {
  const box = node.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

// The call in line with the pointer, or the nearest one on screen.
function callInLine(event) {
  const shown = shownCount();
  const offset = clamp(Math.floor(fractionAcross(find(".plot"), event) * shown), 0, shown - 1);
  return Math.min(place.first + offset, lastCall());
}

// Where several calls share a pixel it is the most expensive of those near, so that a spike can be pointed at.
function callUnder(event) {
  if (!event || !document.elementFromPoint(event.clientX, event.clientY)?.closest("#charts")) return null;
  if (fractionAcross(find(".plot"), event) < 0) return null;
  const shown = shownCount();
  const middle = callInLine(event);
  const reach = Math.floor((2 * shown) / plotWidth());
  const last = Math.min(middle + reach, place.first + shown - 1, lastCall());
  let best = middle;
  for (let index = Math.max(middle - reach, place.first); index <= last; index++) {
    if (data.calls[index][COST] > data.calls[best][COST]) best = index;
  }
  return best;
}

function drawHover() {
  const index = selection ? null : callUnder(pointer);
  const [from, to] = selection ?? [index, index];
  const shown = shownCount();
  for (const node of findAll(".hover")) position(node, from, to - from + 1, place.first, shown).hidden = from === null;
  const tip = find("#tip");
  tip.hidden = index === null;
  if (index === null) return;
  const call = data.calls[index];
  const readings = findAll("#charts h3").flatMap((title, chart) => [
    element("span", "muted", title.textContent),
    lineElement(call[READINGS][chart]),
  ]);
  tip.replaceChildren(
    element("div", "strong", callName(index)),
    element("div", "", ...promptWords(index)),
    element("div", "readings", ...readings),
    element("div", "parts", ...call[DETAIL].map(lineElement)),
  );
  const toRight = pointer.clientX + 16 + tip.offsetWidth < document.documentElement.clientWidth;
  tip.style.left = `${Math.max(toRight ? pointer.clientX + 16 : pointer.clientX - 16 - tip.offsetWidth, 0)}px`;
  tip.style.top = `${clamp(pointer.clientY + 16, 0, innerHeight - tip.offsetHeight - 8)}px`;
}

// It never scrolls, so what was clicked stays under the pointer. Moving onto the newest call follows it again.
function setCursor(index) {
  place.cursor = index >= lastCall() ? null : Math.max(index, 0);
}

// Scrolls only as far as keeps the cursor a little away from both edges.
function scrollToCursor() {
  const shown = shownCount();
  const margin = Math.floor(shown / 10);
  place.first = clamp(place.first, current() + margin + 1 - shown, current() - margin);
}

function showRange(first, count) {
  place.zoom = count >= data.calls.length ? null : Math.max(count, fewestShown());
  place.first = first;
}

// A factor over one zooms in. The call `anchor` stays where it is on screen.
function zoomBy(factor, anchor) {
  const before = shownCount();
  const after = Math.max(factor > 1 ? Math.floor(before / factor) : Math.ceil(before / factor), fewestShown());
  const across = clamp((anchor + 0.5 - place.first) / before, 0, 1);
  showRange(clamp(Math.round(anchor + 0.5 - across * after), anchor + 1 - after, anchor), after);
}

// For a link from elsewhere on the page. It zooms in far enough that the call can be told from its neighbours.
function revealCall(index) {
  const count = Math.min(shownCount(), Math.floor(plotWidth() / READABLE_CALL));
  setCursor(index);
  showRange(index - Math.floor(count / 2), count);
  draw();
  find(".trends").focus({ preventScroll: true });
  find(".trends").scrollIntoView({ block: "nearest" });
}

function loadCharts(rememberedPlace) {
  data = JSON.parse(find("#calls")?.textContent ?? "null");
  place = rememberedPlace;
  if (data && place.cursor === null) scrollToCursor();
  draw();
}

addEventListener("resize", draw);
addEventListener("scroll", () => data && drawHover());

// Paper cannot be scrolled, so it gets the whole chat.
addEventListener("beforeprint", () => {
  [placeOnScreen, place] = [place, { ...place, zoom: null }];
  draw();
});
addEventListener("afterprint", () => {
  [place, placeOnScreen] = [placeOnScreen, null];
  draw();
});
