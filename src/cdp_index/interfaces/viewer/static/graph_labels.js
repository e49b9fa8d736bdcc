// Writes each line's words where they cover nothing. vis-network would put them all half-way along.

const SIZE = 13;
const MARGIN = 2;
// Shares of a line's length to try, from its middle outwards.
const STOPS = [0.5, 0.56, 0.44, 0.62, 0.38, 0.68, 0.32, 0.74, 0.26, 0.8, 0.2];

const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const around = ({ x, y }, width, height) => ({
  left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2,
});

/** Return a node's outline. The library's bounding box adds the corners' radius on every side. */
export function boxOf(network, id) {
  const { width = 0, height = 0 } = network.body.nodes[id].shape;
  return around(network.getPosition(id), width, height);
}

/** Draw the labels that have room, roles first, and return them. The list has those left out. */
export function drawLabels(context, network, nodes, edges, { face, ink, ground }) {
  Object.assign(context, { font: `${SIZE}px ${face}`, textAlign: "center", textBaseline: "middle" });
  const taken = nodes.getIds().map((id) => boxOf(network, id));
  const drawn = [];
  const worded = edges.get({ filter: ({ from, to, words }) => words && nodes.get(from) && nodes.get(to) });
  for (const { from, to, words } of worded.sort((a, b) => b.is_role - a.is_role)) {
    const [start, end] = [from, to].map((id) => network.getPosition(id));
    const width = context.measureText(words).width + 2 * MARGIN;
    const height = SIZE + 2 * MARGIN;
    const box = STOPS
      .map((share) => around({ x: start.x + (end.x - start.x) * share, y: start.y + (end.y - start.y) * share }, width, height))
      .find((each) => !taken.some((other) => overlaps(each, other)));
    if (!box) continue;
    context.fillStyle = ground;
    context.fillRect(box.left, box.top, width, height);
    context.fillStyle = ink;
    context.fillText(words, box.left + width / 2, box.top + height / 2);
    taken.push(box);
    drawn.push({ words, box });
  }
  return drawn;
}
