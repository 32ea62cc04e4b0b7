// Builds elements. Text always becomes a text node, so no name from a user's file is ever parsed as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const userText = (text) => html("bdi", { title: text }, text);
const rateText = (value) => (value === null ? "–" : value.toFixed(3));
const countText = (value) => value.toLocaleString("en-US");
const bar = (share) => html("i", { class: "bar", style: `--share: ${100 * (share || 0)}%` });
