// Elements are built from nodes and never from markup, so text from a cluster always stays text.

const SVG = "http://www.w3.org/2000/svg";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);

/** Show new content, keeping the nodes that have not changed, and with them focus, selection and scrolling. */
export function show(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, node) {
  const identity = (each) => [each.nodeName, each.getAttribute?.("href"), each.getAttribute?.("data-key")].join();
  if (!(node instanceof Element) || identity(old) !== identity(node)) return old.replaceWith(node);
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const name of node.getAttributeNames()) {
    if (name === "style") old.style.cssText = node.style.cssText;
    else old.setAttribute(name, node.getAttribute(name));
  }
  show(old, ...node.childNodes);
}

export const card = (title, note, ...children) =>
  h("section", { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), note && h("span", { class: "soft" }, note)), children);

export const table = (columns, rows) =>
  h("div", { class: "scroll" },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
      h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => (cell?.nodeName === "TD" ? cell : h("td", {}, cell))))))));

export const wide = (text) => h("td", { class: "wide", title: text }, text);

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 6000);
}

export function banner(text) {
  Object.assign(document.getElementById("trouble"), { textContent: text ?? "", hidden: !text });
}
