// Makes elements and spells figures. A string only ever becomes a text node, and never markup.

const byId = (id) => document.getElementById(id);

// `properties` are attributes, and listeners such as `onclick`. Children may be lists, or null.
function fill(element, properties, children) {
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null) element.append(child);
  }
  return element;
}

const html = (tag, properties = {}, ...children) =>
  fill(document.createElement(tag), properties, children);
const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS(byId("canvas").namespaceURI, tag), properties, children);

function setChildren(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

// A type is told by its start, and a path by its end.
const head = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const tail = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);

const countText = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (number) => String(Number(number.toPrecision(3)));
const timeText = (ms) => (ms < 1 ? `${rounded(ms * 1e3)} µs` : `${rounded(ms)} ms`);
const shareText = (share) => `${(100 * share).toFixed(1)}%`;
const errorText = (error) => (error === 0 ? "0" : error.toExponential(1));

function bytesText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// Tints an element, from not at all at 0 to fully at 1.
function heated(element, heat) {
  element.style.setProperty("--heat", `${Math.round(100 * heat)}%`);
  element.classList.toggle("heated", heat > 0.3);
  return element;
}
