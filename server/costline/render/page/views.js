// Moves between the page's views, expands lists, and takes updates from a host.

const CLICK_DELAY = 50; // Milliseconds. A tap's click comes a moment after the finger lifts.

const memories = new Map(); // By view: where the reader was, and which lists they expanded.
let shownView = null;
// In VS Code a page cannot reach its parent frame.
const tellHost = globalThis.acquireVsCodeApi?.().postMessage ?? ((message) => parent.postMessage(message, "*"));

const templateOf = (id) => findAll("template").find((template) => template.dataset.view === id);
const firstView = () => find("template").dataset.view;

function memory() {
  if (!memories.has(shownView)) memories.set(shownView, { place: newPlace(), expanded: new Set(), top: 0 });
  return memories.get(shownView);
}

function drawLists() {
  for (const list of findAll("[data-list]")) {
    const isExpanded = memory().expanded.has(list.dataset.list);
    list.classList.toggle("expanded", isExpanded);
    list.querySelector("[data-expand]")?.setAttribute("aria-expanded", isExpanded);
  }
}

// Of the elements that are alternatives to each other, the chosen one shows, or else the first.
function drawChoice() {
  const chosen = memory().choice ?? find("[data-choice]")?.dataset.choice;
  for (const node of findAll("[data-choice]")) node.hidden = node.dataset.choice !== chosen;
  for (const button of findAll("[data-choose]")) button.ariaPressed = button.dataset.choose === chosen;
}

function choose(choice) {
  memory().choice = choice;
  drawChoice();
}

function toggleList(button) {
  const name = button.closest("[data-list]").dataset.list;
  const wasExpanded = memory().expanded.delete(name);
  if (!wasExpanded) memory().expanded.add(name);
  drawLists();
  if (wasExpanded) button.scrollIntoView({ block: "nearest" });
}

// Puts the view on show back in its template, and takes this one out of its own. An unknown id gives the first view.
function showView(id) {
  const view = find("#view");
  templateOf(shownView).content.append(...view.childNodes);
  shownView = templateOf(id) ? id : firstView();
  view.append(templateOf(shownView).content);
  drawLists();
  drawChoice();
  loadCharts(memory().place);
  scrollTo(0, memory().top);
}

function openView(id) {
  const left = shownView;
  memory().top = scrollY;
  showView(id);
  // On the way back, the keyboard carries on from the row that it left by.
  const row = findAll("tr[data-open]").find((each) => each.dataset.open === left);
  (row?.querySelector("button") ?? find("h1")).focus({ preventScroll: true });
}

const viewInAddress = () => new URLSearchParams(location.hash.slice(1)).get("view") ?? firstView();

function followLink(id) {
  openView(id);
  // This makes the browser's Back button work. A live page is inside a host, whose history is not the page's.
  if (!isLive()) location.hash = new URLSearchParams({ view: id });
}

addEventListener("hashchange", () => viewInAddress() !== shownView && openView(viewInAddress()));

addEventListener("click", (event) => {
  const control = event.target.closest("[data-open], [data-call], [data-zoom], [data-choose], [data-message], [data-expand]");
  if (!control) return;
  const { open, call, zoom: direction, choose: choice, message } = control.dataset;
  if (open !== undefined) followLink(open);
  else if (call !== undefined) revealCall(Number(call));
  else if (direction !== undefined) zoom(direction);
  else if (choice !== undefined) choose(choice);
  else if (message !== undefined) tellHost(JSON.parse(message));
  else toggleList(control);
});

addEventListener("keydown", (event) => {
  const back = find(".way-back button:last-child");
  if (back && event.key === "Escape") followLink(back.dataset.open);
  else onChartKey(event);
});

// What tells one control from the others, in this page and in a newer one.
function identity(control) {
  const list = control.closest("[data-list]")?.dataset.list;
  return JSON.stringify([list, control.className, { ...control.closest("tr")?.dataset, ...control.dataset }]);
}

// Only the newer page's content is taken, and no script in it runs.
function update(html) {
  const newer = new DOMParser().parseFromString(html, "text/html");
  const content = newer.querySelector("main");
  if (!content) return;
  const wanted = shownView;
  const focused = document.activeElement.matches("button") ? identity(document.activeElement) : null;
  const top = scrollY;
  document.title = newer.title;
  content.dataset.live = "";
  find("main").replaceWith(content);
  shownView = firstView();
  showView(wanted);
  scrollTo(0, top);
  if (focused) findAll("button").find((button) => identity(button) === focused)?.focus({ preventScroll: true });
}

// A row that was replaced between a press and its release would get no click, so an update waits for the release.
let isPressed = false;
let waitingUpdate = null;

function takeWaitingUpdate() {
  if (isPressed || waitingUpdate === null) return;
  update(waitingUpdate);
  waitingUpdate = null;
}

for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
  addEventListener(type, (event) => {
    isPressed = event.buttons !== 0;
    if (waitingUpdate !== null) setTimeout(takeWaitingUpdate, CLICK_DELAY);
  });
}

addEventListener("message", ({ data: message }) => {
  if (message?.type !== "costline.update") return;
  waitingUpdate = message.html;
  takeWaitingUpdate();
});

history.scrollRestoration = "manual";
shownView = firstView();
showView(viewInAddress());
