// Unpacks what compiler/page/data.cc wrote, and answers questions about it.

const data = JSON.parse(byId("data").textContent);
const textAt = (place) => data.texts[place];
const BOX_KINDS = ["node", "repeat", "part", "inlet", "outlet"];
const NO_WORK = new Set(["constant", "input", "argument", "output", "yield"]);

class Graph {
  constructor(name, packed) {
    this.name = name;
    this.layouts = packed.layouts;
    this.plainLayouts = packed.plain_layouts;
    this.nodes = packed.entries.map(
      ([op, label, types, sources, operands, attributes, end, fusion], id) => ({
        graph: this,
        id,
        end,
        sources,
        fusion,
        op: textAt(op),
        name: textAt(label),
        type: types.map(textAt).join(", "),
        source: sources.length > 0 ? textAt(sources[0]) : "",
        operandIds: operands,
        attributes: attributes.map((pair) => pair.map(textAt)),
        users: [],
        blocks: [],
      }),
    );
    this.sheets = packed.sheets.map(([first, end, layout, boxes]) => ({
      first,
      end,
      layout,
      boxes,
    }));
    for (const sheet of this.sheets) {
      sheet.boxes = sheet.boxes.map(([kind, first, end, labels, sheets, stem, firstNumber]) => ({
        graph: this,
        first,
        end,
        firstNumber,
        kind: BOX_KINDS[kind],
        node: this.nodes[first],
        labels: labels.map((id) => this.nodes[id]),
        sheets: sheets.map((index) => this.sheets[index]),
        stem: textAt(stem),
        open: false,
        shown: 0, // Which of its sheets.
      }));
    }
    this.bySource = new Map(); // From a source name's place among the texts.
    for (const node of this.nodes) this.index(node);
  }

  index(node) {
    node.operands = node.operandIds.map((id) => (id === null ? null : this.nodes[id]));
    for (const operand of new Set(node.operands)) operand?.users.push(node);
    if (node.fusion) {
      for (const inner of this.nodes.slice(node.id + 1, node.end)) inner.owner ??= node;
    }
    if (node.owner) return;
    for (const source of node.sources) {
      if (!this.bySource.has(source)) this.bySource.set(source, []);
      this.bySource.get(source).push(node);
    }
  }

  // Of a box, a sheet or anything else with a `first` and an `end`. A fusion counts as one node.
  totals(range) {
    if (!range.totals) {
      const totals = { nodes: 0, ops: new Map() };
      for (const node of this.nodes.slice(range.first, range.end)) {
        if (NO_WORK.has(node.op) || node.owner?.id >= range.first) continue;
        totals.nodes += 1;
        totals.ops.set(node.op, (totals.ops.get(node.op) ?? 0) + 1);
        if (node.time !== undefined) totals.time = (totals.time ?? 0) + node.time;
        if (node.error !== undefined) totals.error = Math.max(totals.error ?? 0, node.error);
      }
      range.totals = totals;
    }
    return range.totals;
  }

  // The boxes that hold a node, outermost first, each with the sheet of it that does; and then the
  // node's own. A constant has none, so the way leads to its first user.
  wayTo(node) {
    const id = node.op === "constant" ? node.users[0]?.id : node.id;
    const holds = (range) => range.first <= id && id < range.end;
    const way = [];
    for (let sheet = this.sheets[0]; sheet; ) {
      const box = sheet.boxes.find((it) => !isPort(it) && holds(it));
      if (!box) break;
      const shown = box.sheets.findIndex(holds);
      way.push({ box, shown });
      sheet = box.sheets[shown];
    }
    return way;
  }

  // The nodes that stand for any of the source nodes that `node`, of the other graph, stands for.
  counterparts(node) {
    const all = [...new Set(node.sources.flatMap((source) => this.bySource.get(source) ?? []))];
    const working = all.filter((it) => it.op !== "constant");
    return working.length > 0 && node.op !== "constant" ? working : all;
  }

  // The nodes whose op, name or source names hold each of the words, in any case.
  search(words) {
    lowerTexts ??= data.texts.map((text) => text.toLowerCase());
    const tests = words.map((word) => {
      const inText = lowerTexts.map((text) => text.includes(word));
      return (node) =>
        node.op.toLowerCase().includes(word) ||
        node.name.toLowerCase().includes(word) ||
        node.sources.some((source) => inText[source]);
    });
    const isExact = (node) => words.includes(node.op) || words.includes(node.name);
    const rank = (node) => (isExact(node) ? 0 : 1) + (node.op === "constant" || node.owner ? 2 : 0);
    return this.nodes
      .filter((node) => tests.every((test) => test(node)))
      .sort((a, b) => rank(a) - rank(b));
  }
}

let lowerTexts = null;
const isPort = (box) => box.kind === "inlet" || box.kind === "outlet";

const before = data.before && new Graph("before", data.before);
const after = new Graph("after", data.after);

for (const [id, time, launches, flops, bytes] of data.time ?? []) {
  Object.assign(
    after.nodes[id],
    launches > 0 ? { time, launches, flops, bytes } : { absorbed: true },
  );
}
for (const [id, ...errors] of data.error ?? []) {
  const [error, ownError, largestError] = errors.map(Number);
  Object.assign(after.nodes[id], { error, ownError, largestError });
}
const totalTime = after.totals(after.sheets[0]).time;

const steps = (data.memory?.steps ?? []).map(([kernel, id]) => {
  const step = { kernel: textAt(kernel), node: after.nodes[id] };
  if (step.node) (step.node.kernels ??= new Set()).add(step.kernel);
  return step;
});
const arenas = (data.memory?.arenas ?? []).map((arena) => ({
  bytes: arena.bytes,
  blocks: arena.blocks.map(([offset, bytes, first, last, type, id]) => {
    const block = { offset, bytes, first, last, type: textAt(type), node: after.nodes[id] };
    block.node?.blocks.push(block);
    return block;
  }),
}));

// How a figure is spelled, and where it lies on its colour scale from 0 to 1.
const largest = (key) =>
  after.nodes.reduce(
    (most, node) => (Number.isFinite(node[key]) ? Math.max(most, node[key]) : most),
    0,
  );
const LEAST_ERROR = 1e-7; // About the rounding of f32.
const SCALES = {
  time: {
    text: timeText,
    low: 0,
    high: largest("time"),
    heat(time) {
      return this.high > 0 ? Math.min(1, time / this.high) : 0;
    },
  },
  // It is logarithmic, and reaches 1e-3 at least, so that mere rounding stays pale.
  error: {
    text: errorText,
    low: LEAST_ERROR,
    high: Math.max(largest("error"), 1e-3),
    heat(error) {
      return Math.max(0, Math.min(1, Math.log(error / this.low) / Math.log(this.high / this.low)));
    },
  },
};

// What the boxes, the lists and the table call things.
function opText(node) {
  const variant = node.attributes.find(([key]) => key === "activation" || key === "kind");
  return variant ? `${node.op} · ${variant[1]}` : node.op;
}

function labelText(node) {
  if (node.op !== "constant") return node.name;
  const elements = node.attributes[0][1];
  return elements !== "" && elements.length <= 14 ? elements : node.type.replaceAll(" ", "");
}

function boxTitle(box) {
  if (box.kind === "node") return opText(box.node);
  if (box.kind === "part") return countText(box.graph.totals(box).nodes, "node");
  return `${
    tail(
      box.stem
        .replace(/[./_]$/, "")
        .split(/[./]/)
        .pop(),
      14,
    ) || "layer"
  } ×${box.sheets.length}`;
}

function sheetTitle(box, index) {
  if (box.kind === "repeat") {
    const place = `${index + 1} of ${box.sheets.length}`;
    return box.stem ? `${box.stem}${box.firstNumber + index} (${place})` : place;
  }
  if (box.kind === "part") return "";
  return box.node.op === "if" ? ["then", "else"][index] : "body";
}

const commonOps = (totals) => [...totals.ops].sort((a, b) => b[1] - a[1]);
