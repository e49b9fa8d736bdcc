// Conveniences only: a document can be read without this file.

function addCopyButton(block) {
  const button = Object.assign(document.createElement("button"), { textContent: "Copy" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(block.querySelector("pre").textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  block.append(button);
}

function followScroll(links) {
  const headings = links.map((link) => document.getElementById(decodeURIComponent(link.hash.slice(1))));
  const update = () => {
    // The last sections may be too short ever to reach the top.
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    const edge = isAtEnd ? innerHeight : innerHeight / 4;
    const current = links[headings.findLastIndex((each) => each?.getBoundingClientRect().top < edge)];
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
    const list = current?.closest("ul");
    list?.scrollBy(0, current.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 2);
  };
  addEventListener("scroll", update, { passive: true });
  update();
}

// A document's ids have a prefix, which an address from GitHub or from a person lacks.
function goToFragment() {
  if (!location.hash || document.querySelector(":target")) return;
  let name = location.hash.slice(1);
  try {
    name = decodeURIComponent(name);
  } catch {
    // A lone % stands for itself.
  }
  const place = document.getElementById(`doc-${name}`) ?? document.getElementById(`doc-${name.toLowerCase()}`);
  if (place) location.replace(`#${encodeURIComponent(place.id)}`);
}

// Mermaid runs in a frame of its own, and its drawing comes back as an image, which cannot act.
async function drawDiagrams(blocks) {
  const frame = Object.assign(document.createElement("iframe"), { className: "drawing", src: "/static/drawing.html" });
  await new Promise((loaded) => {
    frame.addEventListener("load", loaded);
    document.body.append(frame);
  });
  for (const block of blocks) {
    const source = block.querySelector("pre");
    try {
      const drawn = await frame.contentWindow.draw(source.textContent);
      const image = Object.assign(new Image(), drawn, { alt: `Diagram: ${source.textContent}` });
      await image.decode();
      source.before(image);
      source.hidden = true;
    } catch (error) {
      const textContent = `This diagram could not be drawn. ${error.message}`.slice(0, 300);
      block.after(Object.assign(document.createElement("p"), { className: "notice", textContent }));
    }
  }
  frame.remove();
}

document.querySelectorAll(".prose .code:has(pre)").forEach(addCopyButton);
addEventListener("hashchange", goToFragment);
goToFragment();
followScroll([...document.querySelectorAll(".contents a")]);
const diagrams = document.querySelectorAll(".prose .diagram:has(pre)");
if (diagrams.length) drawDiagrams(diagrams);
