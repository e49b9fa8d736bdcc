// Text and numbers, handled as the Python package handles them.

export const utf8 = (text) => new TextEncoder().encode(text);
export const sha256 = (text) => crypto.subtle.digest("SHA-256", utf8(text));
export const isAscii = (text) => /^[\0-\x7f]*$/.test(text);
export const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
export const round = (value, digits) => Number(value.toFixed(digits));
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const greatest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
export const isObject = (value) =>
  Boolean(value) && Object.getPrototypeOf(value) === Object.prototype;

/** Return the id that every clone gives to the record that `parts` name. */
export async function stableId(...parts) {
  const bytes = new Uint8Array(await sha256(parts.join("\0")), 0, 8);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Shorten `text` to `longest` characters, of which the last is then an ellipsis. */
export function cut(text, longest) {
  const characters = text.length > longest ? [...text.slice(0, 2 * longest + 2)] : [];
  return characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : text;
}
