// Draws the graph page's picture with vis-network, and follows that page's links without a reload.
// The server decides what is open: each step fetches the next address and applies the difference.

const TONES = { document: "document", decision: "decision", memory: "accent", feedback: "feedback" };
const LABEL_CHARS = 36;
// The most that a node takes up, and half the size of a full ring of neighbours.
const CELL = { x: 142, y: 62 };
const RING = { x: 350, y: 235 };
const ORIGIN = { x: 0, y: 0 };
// Below this scale, names are too small to read.
const LEAST_SCALE = 0.65;

const { DataSet, Network } = vis;
const container = document.getElementById("picture");
container.parentElement.hidden = false;
export const nodes = new DataSet();
const edges = new DataSet();
export const network = new Network(container, { nodes, edges }, {
  nodes: { shape: "box", margin: 7, widthConstraint: { maximum: 120 }, labelHighlightBold: false, chosen: false },
  edges: { arrows: { to: { enabled: true, scaleFactor: 0.5 } }, smooth: false, chosen: false },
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

const readPicture = () => JSON.parse(document.getElementById("about").dataset.picture);

/** Give every node and edge its text and colours. */
function paint(picture) {
  const [card, page, ink, soft, line, accent] = ["card", "page", "ink", "soft", "edge", "accent"].map(colour);
  const face = getComputedStyle(container).fontFamily;
  nodes.update(picture.nodes.map(({ id, name, type, href, is_open }) => {
    const isSelected = id === picture.selected;
    const border = Object.hasOwn(TONES, type) ? colour(TONES[type]) : soft;
    return {
      id, name, href,
      label: label(name),
      borderWidth: is_open ? 3 : 1,
      color: { border, background: isSelected ? border : page },
      font: { face, size: 13, color: isSelected ? card : ink },
    };
  }));
  edges.clear();
  edges.add(picture.edges.map(({ from, to, types }) => {
    const isNear = [from, to].includes(picture.selected);
    const words = types.filter((type) => type !== "links_to").join(", ").replaceAll("_", " ");
    return {
      from, to,
      label: isNear && words ? label(words) : undefined,
      color: { color: isNear ? accent : line, opacity: isNear ? 0.7 : 0.6 },
      font: { face, size: 11, color: soft, strokeColor: card, strokeWidth: 4, align: "middle" },
    };
  }));
}

/** Return the first point, on the ray from `start` through `end` and past it, with `room` clear. */
function clearPoint(start, end, room, taken) {
  const pace = 10 / (Math.hypot(end.x - start.x, end.y - start.y) || 1);
  for (let along = 1; ; along += pace) {
    const x = start.x + (end.x - start.x || 1) * along;
    const y = start.y + (end.y - start.y) * along;
    if (taken.every((at) => Math.abs(at.x - x) >= room.x || Math.abs(at.y - y) >= room.y)) return { x, y };
  }
}

/** Put new nodes in a ring around their parent, which moves outwards to make room. Others stay. */
function place(picture) {
  const positions = (except) => nodes.getIds().filter((id) => id !== except).map((id) => network.getPosition(id));
  const added = Map.groupBy(picture.nodes.filter(({ id }) => !nodes.get(id)), (node) => node.parent);
  for (const [parent, children] of added) {
    if (!parent) {
      nodes.add({ id: children[0].id, ...clearPoint(ORIGIN, ORIGIN, CELL, positions()) });
      continue;
    }
    const size = Math.min(0.6 + children.length / 40, 1);
    const ring = { x: RING.x * size, y: RING.y * size };
    const before = picture.nodes.find(({ id }) => id === parent).parent;
    let centre = network.getPosition(parent);
    if (before) {
      const room = { x: ring.x + CELL.x / 2, y: ring.y + CELL.y / 2 };
      centre = clearPoint(network.getPosition(before), centre, room, positions(parent));
      network.moveNode(parent, centre.x, centre.y);
    }
    const taken = positions();
    nodes.add(children.map(({ id }, n) => {
      const angle = (2 * Math.PI * (n + 0.5)) / children.length;
      const onRing = { x: centre.x + ring.x * Math.sin(angle), y: centre.y - ring.y * Math.cos(angle) };
      taken.push(clearPoint(centre, onRing, CELL, taken));
      return { id, ...taken.at(-1) };
    }));
  }
}

/** Show everything if it stays readable, and otherwise the selected node with its neighbours. */
function frame(selected) {
  network.fit({ maxZoomLevel: 1.1 });
  if (network.getScale() >= LEAST_SCALE) return;
  network.fit({ nodes: [selected, ...network.getConnectedNodes(selected)], maxZoomLevel: 1.1 });
  if (network.getScale() < LEAST_SCALE) network.focus(selected, { scale: LEAST_SCALE, locked: false });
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
network.on("click", ({ nodes: [id], event }) => id && event.type === "tap" && go(nodes.get(id).href));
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
document.getElementById("fit").addEventListener("click", () => network.fit({ maxZoomLevel: 1.1 }));
for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => network.moveTo({ scale: network.getScale() * button.dataset.zoom }));
}
step(draw);
