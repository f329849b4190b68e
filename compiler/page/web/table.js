// The nodes that run, with their figures, in a table that sorts by any column.

const ROWS_AT_ONCE = 300;
const COLUMNS = [
  { title: "Node", key: "id", text: (_, node) => node.name },
  { title: "Op", key: "op", text: (_, node) => opText(node) },
  { title: "Source", key: "source", text: (source) => tail(source, 32) },
  { title: "Time", key: "time", text: timeText, scale: "time" },
  { title: "Share", key: "time", text: (time) => shareText(time / totalTime), scale: "time" },
  { title: "Error", key: "error", text: errorText, scale: "error", help: "Relative L2" },
  {
    title: "Own",
    key: "ownError",
    text: errorText,
    scale: "error",
    help: "The error that arises in this node",
  },
  { title: "Type", key: "type", text: (type) => type },
];

const tableView = {
  nodes: after.nodes.filter((node) => !NO_WORK.has(node.op) && !node.owner),
  column: COLUMNS[data.time ? 3 : data.error ? 5 : 0],
  descending: Boolean(data.time || data.error),
  rows: ROWS_AT_ONCE,

  sortBy(column) {
    this.descending = column === this.column ? !this.descending : Boolean(column.scale);
    this.column = column;
    this.draw();
  },

  // Nodes without the figure come last, either way.
  compare(a, b) {
    const [x, y] = [a[this.column.key], b[this.column.key]];
    if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
    return (this.descending ? -1 : 1) * ((x > y) - (x < y));
  },

  heading(column) {
    const arrow = column !== this.column ? "" : this.descending ? " ▾" : " ▴";
    return html(
      "th",
      { class: column.scale ? "number" : "", title: column.help ?? "" },
      html(
        "button",
        { "data-column": column.title, onclick: () => this.sortBy(column) },
        column.title + arrow,
      ),
    );
  },

  cell(column, node) {
    const value = node[column.key];
    const cell = html("td", {}, value === undefined ? "" : column.text(value, node));
    if (!column.scale) return cell;
    cell.className = "number";
    cell.style.setProperty("--hot", `var(--${column.scale})`);
    return heated(cell, value === undefined ? 0 : SCALES[column.scale].heat(value));
  },

  draw() {
    const columns = COLUMNS.filter((column) => !column.scale || data[column.scale]);
    const row = (node) =>
      html(
        "tr",
        {
          class: node === state.selected ? "selected" : "",
          onclick: (event) => (event.detail === 2 ? goTo(node) : select(node)),
        },
        columns.map((column) => this.cell(column, node)),
      );
    const left = this.nodes.length - this.rows;
    const more = () => {
      this.rows *= 2;
      this.draw();
    };
    const { scrollTop } = byId("table");
    setChildren(
      byId("table"),
      noteOn("time"),
      noteOn("error"),
      html(
        "table",
        {},
        html(
          "thead",
          {},
          html(
            "tr",
            {},
            columns.map((column) => this.heading(column)),
          ),
        ),
        html(
          "tbody",
          {},
          this.nodes
            .toSorted((a, b) => this.compare(a, b))
            .slice(0, this.rows)
            .map(row),
        ),
      ),
      left > 0 ? html("p", {}, link(`${left} more…`, more)) : null,
    );
    byId("table").scrollTop = scrollTop;
  },
};
