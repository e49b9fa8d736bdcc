// Draws for reading.js, in the one frame whose policy allows the inline styles that Mermaid needs.
import { mermaid } from "./vendor/mermaid/index.js";

mermaid.initialize({
  startOnLoad: false,
  securityLevel: "strict",
  suppressErrorRendering: true,
  theme: parent.matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "neutral",
});

// Return the `src` and `width` of an image of a diagram.
window.draw = async (source) => {
  const { svg } = await mermaid.render("diagram", source);
  // Mermaid writes HTML, and an image must be well-formed XML.
  const drawing = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
  const xml = new XMLSerializer().serializeToString(drawing);
  return { src: `data:image/svg+xml,${encodeURIComponent(xml)}`, width: drawing.viewBox.baseVal.width || 600 };
};
