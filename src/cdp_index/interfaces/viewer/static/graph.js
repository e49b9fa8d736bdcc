// Draws the graph page's picture with vis-network, and follows that page's links without a reload.
// The server decides what is open: each step fetches the next address and applies the difference.

import { boxOf, drawLabels } from "./graph_labels.js";

const TONES = { document: "document", decision: "decision", memory: "accent", feedback: "feedback" };
const LABEL_CHARS = 36;
// The most that a node takes up, and half the size of a full ring of neighbours.
const CELL = { x: 142, y: 62 };
const RING = { x: 350, y: 235 };
// The border of a grid of five by seven, clockwise. A full page takes less room there than on an ellipse.
const BORDER = [-2, -1, 0, 1, 2]
  .flatMap((x) => [-3, -2, -1, 0, 1, 2, 3].map((y) => [x, y]))
  .filter(([x, y]) => Math.abs(x) === 2 || Math.abs(y) === 3)
  .map(([x, y]) => ({ x: x * CELL.x * 1.1, y: y * CELL.y * 1.15 }))
  .sort((a, b) => Math.atan2(-a.x, a.y) - Math.atan2(-b.x, b.y));
const ORIGIN = { x: 0, y: 0 };
// Below this scale, names are too small to read.
const LEAST_SCALE = 0.75;
const MOST_SCALE = 1.1;
const PADDING = 8;

const { DataSet, Network } = vis;
const container = document.getElementById("picture");
container.parentElement.hidden = false;
export const nodes = new DataSet();
export const edges = new DataSet();
export const network = new Network(container, { nodes, edges }, {
  nodes: { shape: "box", margin: 7, widthConstraint: { maximum: 120 }, labelHighlightBold: false, chosen: false },
  edges: { smooth: false, chosen: false },
  interaction: { hover: true, selectConnectedEdges: false, zoomSpeed: 0.6 },
  layout: { improvedLayout: false },
  // Its forces treat a wide box as a point, and leave names on top of each other.
  physics: false,
});
// The list is the keyboard's way through the graph.
container.firstElementChild.tabIndex = -1;

/** Return the stylesheet's colour for the current scheme, in a form that a canvas reads. */
function colour(name) {
  container.style.color = `var(--${name})`;
  return getComputedStyle(container).color;
}

function label(name) {
  const isLongPath = name.length > LABEL_CHARS / 2 && /^\S+\/[^\s/]+$/.test(name);
  const letters = [...(isLongPath ? `…${name.slice(name.lastIndexOf("/"))}` : name.replace(/\s+/g, " "))];
  return letters.slice(0, LABEL_CHARS).join("") + (letters.length > LABEL_CHARS ? "…" : "");
}

const spaced = (words) => words.replaceAll("_", " ");
let labelStyle;
/** The words that were last drawn on the lines, each with its box. */
export let labels = [];

const readPicture = () => JSON.parse(document.getElementById("about").dataset.picture);

/** Give every node and edge its text and colours. */
function paint(picture) {
  const [card, page, ink, soft, line, accent] = ["card", "page", "ink", "soft", "edge", "accent"].map(colour);
  const face = getComputedStyle(container).fontFamily;
  nodes.update(picture.nodes.map(({ id, name, type, href, is_open, is_relationship }) => {
    const isSelected = id === picture.selected;
    const border = is_relationship ? accent : Object.hasOwn(TONES, type) ? colour(TONES[type]) : soft;
    return {
      id, name, href, is_relationship,
      label: label(is_relationship ? spaced(name) : name),
      borderWidth: is_open ? 3 : 1,
      shapeProperties: { borderRadius: is_relationship ? 14 : 4, borderDashes: is_relationship && [4, 3] },
      color: { border, background: isSelected ? border : is_relationship ? card : page },
      font: { face, size: 14, color: isSelected ? card : is_relationship ? accent : ink },
    };
  }));
  edges.clear();
  edges.add(picture.edges.map(({ from, to, words, is_role }) => {
    const isNear = is_role || [from, to].includes(picture.selected);
    return {
      from, to, is_role,
      words: isNear ? label(spaced(words.filter((word) => word !== "links_to").join(", "))) : "",
      arrows: { to: { enabled: !is_role, scaleFactor: 0.5 } },
      dashes: is_role,
      color: { color: isNear ? accent : line, opacity: isNear ? 0.7 : 0.6 },
    };
  }));
  labelStyle = { face, ink: soft, ground: card };
}

const positions = (except) => nodes.getIds().filter((id) => id !== except).map((id) => network.getPosition(id));

/** Return the first point, on the ray from `start` through `end` and past it, with `room` clear. */
function clearPoint(start, end, room, taken) {
  if (start.x === end.x && start.y === end.y) end = { x: end.x + 1, y: end.y };
  const pace = 10 / Math.hypot(end.x - start.x, end.y - start.y);
  for (let along = 1; ; along += pace) {
    const x = start.x + (end.x - start.x) * along;
    const y = start.y + (end.y - start.y) * along;
    if (taken.every((at) => Math.abs(at.x - x) >= room.x || Math.abs(at.y - y) >= room.y)) return { x, y };
  }
}

/** Return `count` places around the origin: an ellipse or a border, or two columns on an upright screen. */
function ring(count, isUpright) {
  const size = Math.min(0.6 + count / 40, 1);
  const rows = Math.ceil(count / 2);
  return Array.from({ length: count }, (_, n) => {
    if (isUpright) {
      // A few go above and below the centre, where their lines have room for words.
      const y = rows > 4 ? (n >> 1) - (rows - 1) / 2 : [1.6, -1.6, 2.9, -2.9][n >> 1];
      return { x: (n % 2 ? 1 : -1) * (CELL.x + 2), y: y * CELL.y };
    }
    if (count > BORDER.length / 2) return { ...BORDER[Math.floor((n * BORDER.length) / count)] };
    // Of an odd number of places no two are opposite, so no line between them crosses the centre.
    const angle = (2 * Math.PI * (n + 0.5)) / (count | 1);
    return { x: RING.x * size * Math.sin(angle), y: -RING.y * size * Math.cos(angle) };
  });
}

/** Return `count` places in an arc that faces along `direction`, so that no line turns back. */
function fan(count, direction) {
  const size = 0.6 + count / 30;
  return Array.from({ length: count }, (_, n) => {
    const angle = Math.atan2(direction.y, direction.x) + Math.PI * ((n + 0.5) / count - 0.5);
    return { x: RING.x * size * Math.cos(angle), y: RING.y * size * Math.sin(angle) };
  });
}

/** Move an opened node away from the one `before` it until `offsets` fit. Return where it is. */
function makeRoom(id, before, offsets, isUpright) {
  const reach = (axis) => Math.max(CELL[axis], ...offsets.map((at) => Math.abs(at[axis]) + CELL[axis] / 2));
  const [start, now] = [before, id].map((each) => network.getPosition(each));
  const end = isUpright ? { x: start.x, y: now.y === start.y ? start.y + 1 : now.y } : now;
  const centre = clearPoint(start, end, { x: reach("x"), y: reach("y") }, positions(id));
  network.moveNode(id, centre.x, centre.y);
  return centre;
}

/** Put new nodes in a ring around their parent, which moves outwards to make room. Others stay. */
function place(picture) {
  const isUpright = container.clientWidth < Math.min(container.clientHeight, 2 * RING.x);
  const added = Map.groupBy(picture.nodes.filter(({ id }) => !nodes.get(id)), (node) => node.parent);
  for (const [parent, children] of added) {
    if (!parent) {
      const room = { x: 2 * CELL.x, y: 2 * CELL.y };
      for (const { id } of children) nodes.add({ id, ...clearPoint(ORIGIN, isUpright ? { x: 0, y: 1 } : ORIGIN, room, positions()) });
      continue;
    }
    let offsets = ring(children.length, isUpright);
    const { parent: before, is_relationship } = picture.nodes.find(({ id }) => id === parent);
    let centre = network.getPosition(parent);
    if (before) {
      const start = network.getPosition(before);
      if (!isUpright && (is_relationship || children.length < 5)) offsets = fan(children.length, { x: centre.x - start.x, y: centre.y - start.y });
      if (isUpright || !is_relationship) centre = makeRoom(parent, before, offsets, isUpright);
      // The first places face away from where the parent came from.
      if (isUpright && centre.y < start.y) for (const at of offsets) at.y = -at.y;
    }
    const taken = positions();
    nodes.add(children.map(({ id }, n) => {
      const onRing = { x: centre.x + offsets[n].x, y: centre.y + offsets[n].y };
      // An upright picture grows in height only.
      const from = isUpright ? { x: onRing.x, y: onRing.y - (Math.sign(offsets[n].y) || 1) } : centre;
      taken.push(clearPoint(from, onRing, CELL, taken));
      return { id, ...taken.at(-1) };
    }));
  }
}

/** Return the scale and centre at which all of `ids` are in view. */
function viewOf(ids) {
  const boxes = ids.map((id) => boxOf(network, id));
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])) - PADDING);
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])) + PADDING);
  return {
    scale: Math.min(container.clientWidth / (right - left), container.clientHeight / (bottom - top), MOST_SCALE),
    position: { x: (left + right) / 2, y: (top + bottom) / 2 },
  };
}

/** Show everything if it stays readable, and otherwise the selected node with its neighbours. */
function frame(selected) {
  // A node has no size until it is drawn.
  network.redraw();
  const near = [selected, ...network.getConnectedNodes(selected)];
  const members = near.filter((id) => nodes.get(id).is_relationship).flatMap((id) => network.getConnectedNodes(id));
  const views = [nodes.getIds(), [...near, ...members], near].map(viewOf);
  const closest = { scale: LEAST_SCALE, position: network.getPosition(selected) };
  network.moveTo(views.find(({ scale }) => scale >= LEAST_SCALE) ?? closest);
  network.redraw();
}

function draw() {
  const picture = readPicture();
  const wanted = new Set(picture.nodes.map(({ id }) => id));
  nodes.remove(nodes.getIds().filter((id) => !wanted.has(id)));
  place(picture);
  paint(picture);
  frame(picture.selected);
}

async function show(address, isNew) {
  const reply = await fetch(address).catch(() => null);
  // The browser shows an error's page, or that the viewer has stopped.
  if (!reply?.ok) return location.assign(address);
  const next = new DOMParser().parseFromString(await reply.text(), "text/html");
  const focused = document.activeElement;
  for (const part of next.querySelectorAll("[data-part]")) document.getElementById(part.id).replaceWith(part);
  document.title = next.title;
  if (isNew && new URL(address, location).href !== location.href) history.pushState(null, "", address);
  if (!focused.isConnected) {
    const again = document.getElementById(focused.id);
    (again?.matches("[href], input") ? again : document.getElementById("neighbors")).focus({ preventScroll: true });
  }
  draw();
}

// Steps take turns, so that a slow reply cannot overtake a later one.
let steps = Promise.resolve();
function step(action) {
  const run = async () => {
    container.ariaBusy = "true";
    await action();
    container.ariaBusy = "false";
  };
  steps = steps.then(run).catch(reportError);
}
const go = (address) => step(() => show(address, true));

// A long press counts as a click too, but is how a drag begins.
network.on("click", ({ nodes: [id], event }) => id && nodes.get(id).href && event.type === "tap" && go(nodes.get(id).href));
network.on("afterDrawing", (context) => (labels = labelStyle ? drawLabels(context, network, nodes, edges, labelStyle) : []));
network.on("resize", () => step(() => frame(readPicture().selected)));
network.on("hoverNode", ({ node }) => (container.title = nodes.get(node).name));
network.on("blurNode", () => container.removeAttribute("title"));
document.addEventListener("click", (event) => {
  const link = event.target.closest('[data-part] a[href^="/graph?open="]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});
document.addEventListener("submit", (event) => {
  if (!event.target.closest("[data-part]")) return;
  event.preventDefault();
  go(`/graph?${new URLSearchParams(new FormData(event.target))}`);
});
addEventListener("popstate", () => step(() => show(location.href, false)));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paint(readPicture()));
document.getElementById("fit").addEventListener("click", () => network.moveTo(viewOf(nodes.getIds())));
for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => network.moveTo({ scale: network.getScale() * button.dataset.zoom }));
}
step(draw);
