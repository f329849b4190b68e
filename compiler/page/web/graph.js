// Draws a graph: the outermost sheet, and within it those of the boxes that are open.

const CHARACTER = 6.4; // Its width in the small font.
const HEAD_CHARACTER = 7.3;
const FEW_BOXES = 24; // Control flow starts open until it has added this many.

const graphView = {
  graph: null,
  extent: null,
  areas: new Map(), // Where each visible box is in the drawing.

  show(graph) {
    if (this.graph) this.graph.camera = { x: camera.x, y: camera.y, scale: camera.scale };
    this.graph = graph;
    if (graph.camera) {
      this.draw();
      camera.set(graph.camera);
    } else {
      this.collapse();
    }
  },

  collapse() {
    for (const box of this.graph.sheets.flatMap((sheet) => sheet.boxes)) box.open = false;
    let room = FEW_BOXES;
    const openControlFlow = (sheet) => {
      for (const box of sheet.boxes) {
        if (box.kind !== "node" || box.sheets.length === 0 || box.node.fusion) continue;
        const size = box.sheets[0].boxes.length;
        // The rest of a model may lie in a `bind`.
        if (room < (box.node.op === "bind" ? 0 : size)) continue;
        room -= size;
        Object.assign(box, { open: true, shown: 0 });
        openControlFlow(box.sheets[0]);
      }
    };
    openControlFlow(this.graph.sheets[0]);
    this.draw();
    camera.fit(this.extent, READABLE_SCALE);
  },

  draw() {
    this.areas.clear();
    this.extent = arrange(this.graph, this.graph.sheets[0]);
    setChildren(byId("world"), this.drawSheet(this.extent, { x: 0, y: 0 }));
  },

  // Opens the way to a node, and brings it into view.
  reveal(node) {
    const way = this.graph.wayTo(node);
    for (const { box, shown } of way) {
      if (shown >= 0) Object.assign(box, { open: true, shown });
    }
    this.draw();
    if (way.length > 0) camera.show(this.areas.get(way.at(-1).box));
  },

  // The middle of the box's top stays where it is on the screen.
  change(box, changes) {
    const old = this.areas.get(box);
    Object.assign(box, changes);
    this.draw();
    const area = this.areas.get(box);
    if (!old || !area) return;
    const dx = old.x + old.width / 2 - (area.x + area.width / 2);
    camera.pan(camera.scale * dx, camera.scale * (old.y - area.y));
    if (changes.open) camera.show(area);
  },

  toggle(box) {
    if (box.sheets.length > 0) this.change(box, { open: !box.open });
  },

  turn(box, by) {
    const count = box.sheets.length;
    this.change(box, { shown: (box.shown + by + count) % count });
    select(box);
  },

  drawSheet({ places, routes }, origin) {
    const edges = routes.map(({ from, to, points }) => {
      const near = isSelected(from) || isSelected(to);
      return svg("path", { class: near ? "edge near" : "edge", d: pathOf(points) });
    });
    const boxes = places.map((place) => {
      const area = {
        x: origin.x + place.x,
        y: origin.y + place.y,
        width: place.width,
        height: place.height,
      };
      this.areas.set(place.box, area);
      const element = place.inner ? this.drawFrame(place, area) : this.drawBox(place);
      element.setAttribute("transform", `translate(${place.x} ${place.y})`);
      element.classList.toggle("selected", isSelected(place.box));
      element.classList.toggle("marked", !place.inner && isMarked(place.box));
      return element;
    });
    return [edges, boxes];
  },

  // What a click on a box, or on the bar of an open one, does.
  listeners(box) {
    return {
      onclick: (event) => {
        if (camera.dragged) return;
        if (event.detail === 2) this.toggle(box);
        else if (isPort(box)) goTo(box.node);
        else select(box);
      },
    };
  },

  control(x, y, glyph, name, action) {
    const onclick = (event) => {
      event.stopPropagation();
      if (!camera.dragged) action();
    };
    return svg(
      "g",
      { class: `control ${name}`, transform: `translate(${x} ${y})`, onclick },
      svg("title", {}, name),
      svg("rect", { width: 20, height: 20, rx: 5 }),
      svg("text", { x: 10, y: 14.5 }, glyph),
    );
  },

  // The figure that colours a box or a sheet, if it has one.
  figure(range) {
    const key = byId("colour").value;
    const value = this.graph.totals(range)[key];
    if (key === "none" || value === undefined) return { text: "", heat: 0 };
    const isSum = key === "time" && range.end - range.first > 1 && !range.node?.fusion;
    return {
      text: SCALES[key].text(value),
      heat: isSum ? value / totalTime : SCALES[key].heat(value),
    };
  },

  drawBox({ box, width, height }) {
    const { node } = box;
    const room = Math.floor((width - 16) / CHARACTER);
    if (isPort(box)) {
      return svg(
        "g",
        { class: "box port", ...this.listeners(box) },
        svg("rect", { width, height, rx: height / 2 }),
        svg(
          "text",
          { class: "middle", x: width / 2, y: 15.5 },
          head(node.op === "input" ? node.name : `${node.name} ${node.op}`, room),
        ),
      );
    }
    const opens = box.sheets.length > 0;
    const figure = this.figure(box);
    const right = figure.text || (box.kind === "node" && !NO_WORK.has(node.op) ? node.name : "");
    const pad = box.kind === "node" ? 0 : 4;
    const lines = this.linesOf(box, room - (opens ? 4 : 0));
    if (box.labels.length > 0)
      lines.push(head(`+ ${box.labels.slice(0, 12).map(labelText).join(" ")}`, room));
    const terminal = box.kind === "node" && NO_WORK.has(node.op) ? " terminal" : "";
    const stack = box.kind === "repeat" ? [6, 3] : [];
    const element = svg(
      "g",
      { class: `box ${box.kind}${terminal}`, ...this.listeners(box) },
      stack.map((by) => svg("rect", { class: "behind", x: by, y: by, width, height, rx: 6 })),
      svg("rect", { width, height, rx: 6 }),
      svg(
        "text",
        { class: "head", x: 8, y: 17 + pad },
        head(boxTitle(box), Math.floor((width - 22 - right.length * CHARACTER) / HEAD_CHARACTER)),
      ),
      svg("text", { class: "right", x: width - 8, y: 17 + pad }, right),
      lines.map((line, i) => svg("text", { x: 8, y: 32 + pad + 14 * i }, line)),
      opens
        ? this.control(width - 27, 26 + pad, "+", "expand", () => {
            this.toggle(box);
            select(box);
          })
        : null,
    );
    return heated(element, figure.heat);
  },

  linesOf(box, room) {
    const { node } = box;
    if (box.kind === "node") {
      const type = node.type || node.operands.map((it) => it.type).join(", ");
      if (node.fusion)
        return [
          head(type, room),
          head(
            bodyOf(node)
              .map((it) => it.op)
              .join(" "),
            room,
          ),
        ];
      return [head(type, room), tail(NO_WORK.has(node.op) ? node.name : node.source, room)];
    }
    const totals = this.graph.totals(box);
    const ops = commonOps(totals)
      .map(([op]) => op)
      .join(", ");
    const named = this.graph.nodes.slice(box.first, box.end).findLast((it) => it.source);
    const about =
      box.kind === "repeat"
        ? `${countText(totals.nodes, "node")} in all`
        : named
          ? `up to ${tail(named.source, room - 6)}`
          : `from ${node.name} on`;
    return [about, head(ops, room)];
  },

  drawFrame({ box, inner, width, height }, area) {
    const sheet = box.sheets[box.shown];
    const turns = box.sheets.length > 1;
    const title = boxTitle(box);
    const left = 10 + (turns ? 50 : 0);
    const figure = this.figure(sheet).text;
    const start = left + title.length * HEAD_CHARACTER + 10;
    const room = Math.max(2, Math.floor((width - 44 - start) / CHARACTER) - figure.length);
    const shift = {
      x: (width - inner.width) / 2 - inner.x,
      y: FRAME.bar + FRAME.padding - inner.y,
    };
    return svg(
      "g",
      { class: `frame ${box.kind}` },
      svg("rect", { width, height, rx: 8 }),
      svg(
        "g",
        { class: "bar", ...this.listeners(box) },
        svg("rect", { x: 1.5, y: 1.5, width: width - 3, height: FRAME.bar - 1, rx: 7 }),
        // In a wide frame the caption stays in the middle, where the frame is first seen.
        svg(
          "g",
          { transform: `translate(${Math.max(0, width - 620) / 2} 0)` },
          turns ? this.control(6, 6, "‹", "previous", () => this.turn(box, -1)) : null,
          turns ? this.control(30, 6, "›", "next", () => this.turn(box, 1)) : null,
          svg("text", { class: "head", x: left, y: 20 }, title),
          svg("text", { x: start, y: 20 }, tail(sheetTitle(box, box.shown), Math.min(room, 52))),
          svg("text", { class: "right", x: Math.min(width, 620) - 34, y: 20 }, figure),
          this.control(Math.min(width, 620) - 26, 6, "−", "collapse", () => this.toggle(box)),
        ),
      ),
      svg(
        "g",
        { transform: `translate(${shift.x} ${shift.y})` },
        this.drawSheet(inner, { x: area.x + shift.x, y: area.y + shift.y }),
      ),
    );
  },
};

const bodyOf = (node) =>
  node.graph.nodes.slice(node.id + 1, node.end).filter((it) => !NO_WORK.has(it.op));
