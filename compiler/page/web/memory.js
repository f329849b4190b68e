// The memory plan: each buffer is a rectangle, as wide as the steps that it lives through, and as
// high as the bytes that it takes of its arena.

const PLOT = { left: 72, right: 16, top: 14, bottom: 26, leastHeight: 70 };

// Round numbers from 0 to `most`, no more than about `count` of them.
function ticks(most, count, base) {
  const spacing = Math.max(1, base ** Math.ceil(Math.log(most / count) / Math.log(base)));
  const fitting = [spacing / 5, spacing / 2].find(
    (it) => base === 10 && it >= 1 && most / it <= count,
  );
  const step = fitting ?? spacing;
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
}

const memoryView = {
  stretch: 1,
  elements: new Map(), // Of each block.

  plot(arena, width, height) {
    const first = arena.blocks.reduce((least, block) => Math.min(least, block.first), Infinity);
    const end = arena.blocks.reduce((most, block) => Math.max(most, block.last + 1), 0);
    const x = (step) =>
      PLOT.left + ((step - first) * (width - PLOT.left - PLOT.right)) / (end - first);
    const y = (bytes) => PLOT.top + height * (1 - bytes / arena.bytes);
    const rectangle = (block) => {
      const maker = block.node ? `${block.node.name} ${opText(block.node)}: ` : "";
      const element = svg(
        "rect",
        {
          class: block.type ? "block" : "block scratch",
          x: x(block.first),
          width: Math.max(1, x(block.last + 1) - x(block.first)),
          y: y(block.offset + block.bytes),
          height: Math.max(1.5, y(0) - y(block.bytes)),
          onclick: (event) =>
            block.node && (event.detail === 2 ? goTo(block.node) : select(block.node)),
        },
        svg("title", {}, `${maker}${block.type || "scratch"}, ${bytesText(block.bytes)}`),
      );
      this.elements.set(block, element);
      return element;
    };
    return html(
      "div",
      { class: "plot" },
      svg(
        "svg",
        { width, height: PLOT.top + height + PLOT.bottom },
        ticks(arena.bytes, height / 36, 2).map((bytes) => [
          svg("line", { x1: PLOT.left, x2: width - PLOT.right, y1: y(bytes), y2: y(bytes) }),
          svg(
            "text",
            { x: PLOT.left - 8, y: y(bytes) + 4, "text-anchor": "end" },
            bytesText(bytes),
          ),
        ]),
        ticks(end - first - 1, width / 70, 10).map((step) =>
          svg(
            "text",
            { x: x(first + step + 0.5), y: y(0) + 16, "text-anchor": "middle" },
            String(first + step),
          ),
        ),
        arena.blocks.map(rectangle),
      ),
    );
  },

  drawPlots() {
    const used = arenas.filter((arena) => arena.blocks.length > 0);
    const total = used.reduce((sum, arena) => sum + arena.bytes, 0);
    const width = (byId("memory").clientWidth - 36) * this.stretch;
    const room = byId("memory").clientHeight - 110 - used.length * 96;
    const plots = used.map((arena) => [
      html(
        "h4",
        {},
        `${arena === arenas[0] ? "Arena" : "Arena of a bind"}: ${bytesText(arena.bytes)}, offset against step`,
      ),
      this.plot(arena, width, Math.max(PLOT.leastHeight, (room * arena.bytes) / total)),
    ]);
    setChildren(
      byId("plots"),
      used.length > 0 ? plots : html("p", {}, "No buffer lies in an arena."),
    );
    this.mark();
  },

  mark() {
    for (const [block, element] of this.elements) {
      element.classList.toggle(
        "selected",
        block.node !== undefined && block.node === state.selected,
      );
    }
  },

  draw() {
    if (!data.memory) return setChildren(byId("memory"), noteOn("memory"));
    const oninput = (event) => {
      this.stretch = 2 ** event.target.valueAsNumber;
      this.drawPlots();
    };
    setChildren(
      byId("memory"),
      noteOn("memory"),
      html(
        "label",
        { class: "faint" },
        "Blue is a node's result, and grey a kernel's scratch. Stretch the steps: ",
        html("input", {
          id: "stretch",
          type: "range",
          min: 0,
          max: 6,
          step: 0.5,
          value: Math.log2(this.stretch),
          oninput,
        }),
      ),
      html("div", { id: "plots" }),
    );
    this.drawPlots();
    byId("memory")
      .querySelector(".selected")
      ?.scrollIntoView({ block: "nearest", inline: "center" });
  },
};
