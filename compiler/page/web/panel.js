// The side panel: what is selected, or else the model; and the results of a search.

const MOST_LISTED = 100;

const link = (text, onclick) => html("button", { class: "link", onclick }, text);
const faint = (text) => html("span", { class: "faint" }, text);
const nodeLink = (node) => link(head(`${node.name} ${opText(node)}`.trim(), 80), () => goTo(node));

// A heading and its items, or nothing if there are none. Long lists grow on request.
function listSection(title, items, render) {
  if (items.length === 0) return null;
  const list = html("ul");
  const extend = (from) => {
    const end = from + MOST_LISTED;
    fill(
      list,
      {},
      items
        .slice(from, end)
        .map((item, i) => html("li", { class: "mono" }, render(item, from + i))),
    );
    if (end >= items.length) return;
    const more = html(
      "li",
      {},
      link(`${items.length - end} more…`, () => {
        more.remove();
        extend(end);
      }),
    );
    list.append(more);
  };
  extend(0);
  return html("div", { "data-section": title }, html("h3", {}, title), list);
}

// Pairs that are not arrays are left out.
function pairSection(title, pairs) {
  const rows = pairs
    .filter(Array.isArray)
    .map(([key, value]) => [html("dt", {}, key), html("dd", {}, value)]);
  return rows.length > 0
    ? html("div", { "data-section": title }, html("h3", {}, title), html("dl", {}, rows))
    : null;
}

const timePair = (time) =>
  time !== undefined && ["time", `${timeText(time)}, ${shareText(time / totalTime)}`];

function sourceItem(node, source) {
  const nodes = node.graph === after ? before?.bySource.get(source) : null;
  if (!nodes) return textAt(source);
  const target = nodes.findLast((it) => it.op !== "constant") ?? nodes[0];
  return link(textAt(source), () => goTo(target, before.counterparts(node)));
}

function blockItem(block) {
  const place = `at ${bytesText(block.offset)}, steps ${block.first}–${block.last}`;
  return [
    link(`${bytesText(block.bytes)} ${block.type || "scratch"}`, () => show("memory", block.node)),
    faint(` ${place}`),
  ];
}

function nodeDetails(node) {
  const rate = (amount, unit) =>
    amount > 0 && node.time > 0 && [unit, rounded(amount / node.time / 1e6)];
  const inner =
    node.end > node.id + 1 && !node.fusion
      ? node.graph.totals(node.graph.wayTo(node).at(-1).box)
      : null;
  return [
    html("h2", {}, opText(node), " ", faint(node.name)),
    html("p", { class: "mono" }, node.type),
    state.tab === node.graph.name ? null : link("Show it in the graph", () => goTo(node)),
    pairSection("Figures", [
      timePair(node.time ?? inner?.time),
      node.absorbed && ["time", "within a later node's"],
      node.launches > 1 && ["launches", String(node.launches)],
      rate(node.flops, "GFLOP/s"),
      rate(node.bytes, "GB/s"),
      node.kernels && ["kernel", [...node.kernels].join(", ")],
      node.error !== undefined && ["error, rel. L2", errorText(node.error)],
      node.error !== undefined && ["arising here", errorText(node.ownError)],
      node.error !== undefined && ["largest, abs.", errorText(node.largestError)],
    ]),
    pairSection(
      "Attributes",
      node.attributes.filter(([, value]) => value !== ""),
    ),
    listSection("Body", node.fusion ? bodyOf(node) : [], (it) => [
      nodeLink(it),
      " ",
      it.operands.map((operand) => (operand ? labelText(operand) : "none")).join(", "),
    ]),
    listSection("Part of", node.owner ? [node.owner] : [], nodeLink),
    listSection("Source nodes", node.sources, (source) => sourceItem(node, source)),
    listSection("Became", node.graph === before ? after.counterparts(node) : [], nodeLink),
    listSection("Operands", node.operands, (it) =>
      it ? [nodeLink(it), " ", faint(it.type)] : "none",
    ),
    listSection("Users", node.users, nodeLink),
    listSection("Memory", node.blocks, blockItem),
  ];
}

function figuresText({ nodes, time, error }) {
  return [
    countText(nodes, "node"),
    time !== undefined && timeText(time),
    error !== undefined && errorText(error),
  ]
    .filter(Boolean)
    .join(", ");
}

const opsSection = (totals) =>
  pairSection(
    "Ops",
    commonOps(totals).map(([op, count]) => [op, String(count)]),
  );

function groupDetails(box) {
  const totals = box.graph.totals(box);
  const instanceItem = (sheet, index) => {
    const open = () => {
      graphView.change(box, { open: true, shown: index });
      select(box);
    };
    const name = box.stem ? tail(box.stem + (box.firstNumber + index), 12) : `no. ${index + 1}`;
    const figures = ` ${figuresText(box.graph.totals(sheet))}`;
    return [
      link(name, open),
      box.open && box.shown === index ? html("b", {}, figures) : faint(figures),
    ];
  };
  return [
    html("h2", {}, boxTitle(box)),
    html("p", { class: "mono" }, box.stem && `${box.stem}*`),
    pairSection("Figures", [
      ["nodes", String(totals.nodes)],
      timePair(totals.time),
      totals.error !== undefined && ["worst error", errorText(totals.error)],
    ]),
    listSection("Instances", box.kind === "repeat" ? box.sheets : [], instanceItem),
    listSection("Also reads", box.labels, nodeLink),
    opsSection(totals),
  ];
}

// How a figure was found, or why it is missing.
function noteOn(figure) {
  const [present, missing] = {
    time: ["Time", "No times"],
    error: ["Error", "No errors"],
    memory: ["Memory", "No memory plan"],
  }[figure];
  return html(
    "p",
    { "data-note": figure },
    html("b", {}, data[figure] ? present : missing),
    ": ",
    faint(data.notes[figure]),
  );
}

const KEYS = [
  ["/", "search"],
  ["1 – 4", "tabs"],
  ["drag, wheel", "pan; also the arrows"],
  ["Ctrl+wheel", "zoom; also + and -"],
  ["F", "fit"],
  ["J, K", "next, previous box"],
  ["Enter", "open or close a box"],
  ["[, ]", "another instance"],
  ["C", "collapse"],
  ["Backspace", "go back"],
  ["Esc", "select nothing"],
];

function modelDetails() {
  const size = (graph) => countText(graph.totals(graph.sheets[0]).nodes, "node");
  const plain = after.plainLayouts + (before?.plainLayouts ?? 0);
  return [
    html("h2", {}, data.title.split("/").pop()),
    html("p", { class: "faint" }, data.compilation),
    pairSection("Model", [
      before && ["before", size(before)],
      ["after", size(after)],
      totalTime !== undefined && ["time in kernels", timeText(totalTime)],
      data.memory && ["arenas", bytesText(arenas.reduce((sum, arena) => sum + arena.bytes, 0))],
    ]),
    html("h3", {}, "Figures"),
    noteOn("time"),
    noteOn("error"),
    plain > 0
      ? [
          html("h3", {}, "Layout"),
          html(
            "p",
            { class: "faint" },
            `${countText(plain, "group")} in plain rows: Graphviz is missing, or the graph is too large for it.`,
          ),
        ]
      : null,
    pairSection("Keys", KEYS),
  ];
}

function drawDetails() {
  const { selected } = state;
  const content = !selected
    ? modelDetails()
    : selected.op
      ? nodeDetails(selected)
      : groupDetails(selected);
  setChildren(
    byId("details"),
    state.history.length > 0 ? html("p", {}, link("← Back", goBack)) : null,
    content,
  );
}

const searchView = {
  found: [],
  current: -1,

  update() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const graph = state.tab === "before" && before ? before : after;
    this.found = words.length > 0 ? graph.search(words) : [];
    this.current = -1;
    const row = (node, index) => {
      const source = node.sources.find((it) => words.some((word) => lowerTexts[it].includes(word)));
      return html(
        "button",
        { class: "result", onclick: () => this.choose(index) },
        html("div", {}, html("b", {}, opText(node)), " ", faint(head(node.name, 60))),
        html(
          "div",
          { class: "mono faint" },
          tail(source === undefined ? node.source : textAt(source), 44),
        ),
      );
    };
    const cut = this.found.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "";
    byId("results").hidden = words.length === 0;
    setChildren(
      byId("results"),
      html(
        "p",
        { class: "faint" },
        `${countText(this.found.length, "node")} ${graph.name} optimisation${cut}`,
      ),
      this.found.slice(0, MOST_LISTED).map(row),
    );
  },

  step(by) {
    const count = this.found.length;
    if (count > 0)
      this.choose(this.current < 0 && by < 0 ? count - 1 : (this.current + by + count) % count);
  },

  choose(index) {
    this.current = index;
    const rows = [...byId("results").querySelectorAll(".result")];
    rows.forEach((row, i) => row.classList.toggle("current", i === index));
    rows[index]?.scrollIntoView({ block: "nearest" });
    goTo(this.found[index]);
  },
};
