// Makes room in a sheet's layout for the boxes that are open.
//
// The layout is cut above and below each row that has an open box. What lies below moves down, the
// row's other boxes and the edges that pass it move aside, and curves join the edges across the cuts.

const FRAME = { bar: 30, padding: 18, leastWidth: 440 };
const CUT_MARGIN = 5; // Less than half the gap between rows.
const CUT_GAP = 26; // For the curves.
const SAMPLES = 10; // Points for each cubic.

function flatten(curve) {
  const points = [{ x: curve[0], y: curve[1] }];
  for (let at = 0; at + 7 < curve.length; at += 6) {
    for (let sample = 1; sample <= SAMPLES; ++sample) {
      const t = sample / SAMPLES;
      const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
      const along = (axis) =>
        weights.reduce((sum, it, i) => sum + it * curve[at + 2 * i + axis], 0);
      points.push({ x: along(0), y: along(1) });
    }
  }
  return points;
}

class OpenRow {
  constructor(members) {
    this.members = members;
    this.open = members.filter((it) => it.inner);
    this.top = Math.min(...members.map((it) => it.y)) - CUT_MARGIN;
    this.bottom = Math.max(...members.map((it) => it.y + it.closed.height)) + CUT_MARGIN;
    this.growth = Math.max(...this.open.map((it) => it.height - it.closed.height));
  }

  shiftAt(x) {
    const push = (it) => (Math.sign(x - it.centre.x) * (it.width - it.closed.width)) / 2;
    return this.open.reduce((sum, it) => sum + push(it), 0);
  }
}

// The edge as a list of points. One that is `curved` is reached by an S from the point before.
function route(points, from, to, rows) {
  const routed = [];
  let drop = 0;
  let shift = 0;
  let next = 0;
  const add = (point, curved = false) =>
    routed.push({ x: point.x + shift, y: point.y + drop, curved });
  // Adds the points above the height, and returns where the edge crosses it.
  const advanceTo = (y) => {
    for (; next < points.length && points[next].y < y; ++next) add(points[next]);
    const [a, b] = [points[next - 1], points[next]];
    return a && b ? { x: a.x + ((b.x - a.x) * (y - a.y)) / (b.y - a.y), y } : null;
  };
  for (const row of rows) {
    const entry = advanceTo(row.top);
    if (next === points.length) break;
    if (entry) add(entry);
    drop += CUT_GAP;
    const end = [from, to].find((it) => row.members.includes(it));
    shift = row.shiftAt(end ? end.centre.x : (entry?.x ?? 0));
    if (entry) add(entry, true);
    const leavesFrame = end === from && from.inner;
    if (leavesFrame) drop += from.height - from.closed.height;
    const exit = advanceTo(row.bottom);
    if (exit) add(exit);
    drop += row.growth - (leavesFrame ? from.height - from.closed.height : 0);
    if (exit) add(exit);
    drop += CUT_GAP;
    shift = 0;
    if (exit) add(exit, true);
  }
  advanceTo(Infinity);
  return routed;
}

// The places of a sheet's boxes and edges, and its own extent. An open box has an `inner` one.
function arrange(graph, sheet) {
  const { sizes, centres, edges, curves } = graph.layouts[sheet.layout];
  const places = sheet.boxes.map((box, i) => {
    const centre = { x: centres[2 * i], y: centres[2 * i + 1] };
    const closed = { width: sizes[2 * i], height: sizes[2 * i + 1] };
    const place = { box, centre, closed, ...closed, y: centre.y - closed.height / 2 };
    if (box.open) {
      place.inner = arrange(graph, box.sheets[box.shown]);
      place.width = Math.max(FRAME.leastWidth, place.inner.width + 2 * FRAME.padding);
      place.height = Math.max(closed.height, FRAME.bar + place.inner.height + 2 * FRAME.padding);
    }
    return place;
  });
  const rows = [...new Set(places.filter((it) => it.inner).map((it) => it.centre.y))]
    .sort((a, b) => a - b)
    .map((y) => new OpenRow(places.filter((it) => it.centre.y === y)));
  const routes = edges.map(([from, to], i) => ({
    from: sheet.boxes[from],
    to: sheet.boxes[to],
    points: route(flatten(curves[i]), places[from], places[to], rows),
  }));
  for (const place of places) {
    place.x = place.centre.x - place.width / 2;
    for (const row of rows) {
      if (row.members.includes(place)) {
        place.x += row.shiftAt(place.centre.x);
        place.y += CUT_GAP;
      } else if (place.centre.y > row.bottom) {
        place.y += row.growth + 2 * CUT_GAP;
      }
    }
  }
  const corners = places.flatMap(({ x, y, width, height }) => [
    { x, y },
    { x: x + width, y: y + height },
  ]);
  const all = corners.concat(routes.flatMap((it) => it.points));
  const extreme = (pick, axis) => all.reduce((best, it) => pick(best, it[axis]), all[0][axis]);
  const [x, y] = [extreme(Math.min, "x"), extreme(Math.min, "y")];
  return {
    places,
    routes,
    x,
    y,
    width: extreme(Math.max, "x") - x,
    height: extreme(Math.max, "y") - y,
  };
}

function pathOf(points) {
  const spell = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  return points
    .map(({ x, y, curved }, i) => {
      if (!curved) return (i === 0 ? "M" : "L") + spell(x, y);
      const middle = (points[i - 1].y + y) / 2;
      return `C${spell(points[i - 1].x, middle)} ${spell(x, middle)} ${spell(x, y)}`;
    })
    .join("");
}
