// What is shown and selected, and the controls that change it.

const TABS = ["before", "after", "table", "memory"];
const PAN_STEP = 80;
const ZOOM_STEP = 1.25;

const state = {
  tab: null,
  selected: null, // A node, or the box of a repeat or a part.
  marked: [], // The source nodes of the node that the reader came from.
  history: [],
};

const graphOf = (tab) => ({ before, after })[tab];
const isSelected = (box) =>
  box === state.selected || (box.kind === "node" && box.node === state.selected);
const isMarked = (box) =>
  !isPort(box) && state.marked.some(({ id }) => box.first <= id && id < box.end);

// Selects a node or a box where it is, or nothing.
function select(target) {
  const selected = target?.kind === "node" ? target.node : target;
  if (selected !== state.selected) byId("details").scrollTop = 0;
  state.selected = selected;
  if (!state.marked.includes(selected)) state.marked = [];
  if (graphOf(state.tab)) graphView.draw();
  if (state.tab === "table") tableView.draw();
  if (state.tab === "memory") memoryView.mark();
  drawDetails();
}

function enter({ tab, selected, marked }) {
  const switched = tab !== state.tab;
  Object.assign(state, { tab, selected, marked });
  const graph = graphOf(tab);
  const section = graph ? "graph" : tab === "before" ? "absent" : tab;
  for (const element of document.querySelectorAll("section"))
    element.hidden = element.id !== section;
  for (const button of byId("tabs").children)
    button.setAttribute("aria-pressed", button.dataset.tab === tab);
  if (graph) {
    graphView.show(graph);
    if (selected?.op) graphView.reveal(selected);
    drawLegend();
  }
  if (tab === "table") tableView.draw();
  if (tab === "memory") memoryView.draw();
  if (switched && searchView.found[0]?.graph !== (graph ?? after)) searchView.update();
  byId("details").scrollTop = 0;
  drawDetails();
}

function show(tab, selected, marked = []) {
  if (state.selected)
    state.history.push({ tab: state.tab, selected: state.selected, marked: state.marked });
  enter({ tab, selected, marked });
}

const goTo = (node, marked = []) => show(node.graph.name, node, marked);

function goBack() {
  if (state.history.length > 0) enter(state.history.pop());
}

// A selected node gives way to what stands for it in the other graph.
function switchTo(tab) {
  const node = state.selected?.op ? state.selected : null;
  const graph = tab === "before" ? before : after;
  if (!node || !graph || node.graph === graph)
    return enter({ tab, selected: graph && node, marked: [] });
  const counterparts = graph.counterparts(node);
  const slowest = counterparts.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0)).at(-1);
  enter({ tab, selected: slowest ?? null, marked: graph === before ? counterparts : [] });
}

function drawLegend() {
  const key = byId("colour").value;
  const scale = state.tab === "after" ? SCALES[key] : null;
  byId("colouring").hidden = state.tab !== "after";
  byId("graph").style.setProperty("--hot", `var(--${scale ? key : "paper"})`);
  byId("legend").title =
    key === "time" ? "A closed group is coloured by its share of the run" : "Relative L2";
  setChildren(
    byId("legend"),
    scale ? [scale.text(scale.low), html("span", { class: "ramp" }), scale.text(scale.high)] : null,
  );
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

const visibleBoxes = () => [...graphView.areas.keys()].filter((box) => !isPort(box));

function selectNeighbour(by) {
  const boxes = visibleBoxes();
  const box = boxes.at(
    (Math.max(boxes.findIndex(isSelected), Math.min(0, -by)) + by) % boxes.length,
  );
  select(box);
  camera.show(graphView.areas.get(box));
}

// Turns the selected repeat, or else the innermost one around the selected node.
function turnInstance(by) {
  const { selected } = state;
  const around = selected?.op ? selected.graph.wayTo(selected).map((it) => it.box) : [selected];
  const box = around.findLast((it) => it?.open && it.sheets.length > 1);
  if (box) graphView.turn(box, by);
}

const GRAPH_KEYS = new Map([
  ["+", () => camera.zoom(ZOOM_STEP)],
  ["=", () => camera.zoom(ZOOM_STEP)],
  ["-", () => camera.zoom(1 / ZOOM_STEP)],
  ["f", () => camera.fit(graphView.extent)],
  ["c", () => graphView.collapse()],
  ["j", () => selectNeighbour(1)],
  ["k", () => selectNeighbour(-1)],
  ["[", () => turnInstance(-1)],
  ["]", () => turnInstance(1)],
  [
    "enter",
    () =>
      visibleBoxes()
        .filter(isSelected)
        .forEach((box) => graphView.toggle(box)),
  ],
  ["arrowleft", () => camera.pan(PAN_STEP, 0)],
  ["arrowright", () => camera.pan(-PAN_STEP, 0)],
  ["arrowup", () => camera.pan(0, PAN_STEP)],
  ["arrowdown", () => camera.pan(0, -PAN_STEP)],
]);
const PAGE_KEYS = new Map([
  ["/", () => byId("search").select()],
  ["t", toggleTheme],
  ["backspace", goBack],
  ["escape", () => select(null)],
  ...TABS.map((tab, index) => [String(index + 1), () => switchTo(tab)]),
]);
const SEARCH_KEYS = new Map([
  ["enter", (event) => searchView.step(event.shiftKey ? -1 : 1)],
  ["arrowdown", () => searchView.step(1)],
  ["arrowup", () => searchView.step(-1)],
  [
    "escape",
    ({ target }) => {
      target.value = "";
      target.blur();
      searchView.update();
    },
  ],
]);

function actionFor({ target }, key) {
  if (target === byId("search")) return SEARCH_KEYS.get(key);
  if (target.matches("input, select") || (key === "enter" && target.matches("button"))) return null;
  return PAGE_KEYS.get(key) ?? (graphOf(state.tab) ? GRAPH_KEYS.get(key) : null);
}

function listen() {
  camera.listen();
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event, event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action(event);
  });
  addEventListener("resize", () => state.tab === "memory" && memoryView.draw());
  for (const button of byId("tabs").children) button.onclick = () => switchTo(button.dataset.tab);
  for (const [id, key] of [
    ["zoom-in", "+"],
    ["zoom-out", "-"],
    ["fit", "f"],
    ["collapse", "c"],
  ]) {
    byId(id).onclick = GRAPH_KEYS.get(key);
  }
  byId("theme").onclick = toggleTheme;
  byId("search").oninput = () => searchView.update();
  byId("canvas").onclick = (event) =>
    event.target === byId("canvas") && !camera.dragged && select(null);
  byId("colour").onchange = () => {
    drawLegend();
    graphView.draw();
  };
}

function start() {
  document.title = `${data.title.split("/").pop()} · mxc`;
  byId("title").textContent = tail(data.title, 60);
  setChildren(
    byId("absent"),
    html(
      "p",
      {},
      html("b", {}, "No graph from before optimisation"),
      ": an .mxc holds only the optimised one. Inspect the source model to see both.",
    ),
  );
  for (const option of byId("colour").options)
    option.disabled = option.value !== "none" && !data[option.value];
  byId("colour").value = ["time", "error"].find((key) => data[key]) ?? "none";
  listen();
  enter({ tab: "after", selected: null, marked: [] });
  requestAnimationFrame(() => setTimeout(() => performance.mark("usable")));
}

start();
