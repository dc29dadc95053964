// Builds and updates elements. They are made from nodes and never from markup, so text from a cluster stays text.

const SVG = "http://www.w3.org/2000/svg";

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flattenChildren(children));
  return element;
}

/** @type {(children: unknown[]) => any[]} */
const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * Create an HTML element. An attribute named `on...` adds a listener.
 * @type {<T extends keyof HTMLElementTagNameMap>(tag: T, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[T]}
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
/** @type {(tag: keyof SVGElementTagNameMap, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);

/**
 * Replace an element's content. Unchanged nodes stay, and so keep their focus, selection and scrolling.
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  const wanted = flattenChildren(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Make an old node equal to a new one: in place if both are the same element, and otherwise by replacing it.
 * @param {any} old
 * @param {any} node
 */
function update(old, node) {
  /** @param {Partial<Element>} each */
  const identity = (each) => [each.nodeName, each.getAttribute?.("href"), each.getAttribute?.("data-key")].join();
  if (!(node instanceof Element) || identity(old) !== identity(node)) return old.replaceWith(node);
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const name of node.getAttributeNames()) {
    if (name === "style") old.style.cssText = /** @type {HTMLElement} */ (node).style.cssText;
    else old.setAttribute(name, node.getAttribute(name));
  }
  show(old, ...node.childNodes);
}

/** @type {(title: string, note: Child, ...children: Child[]) => HTMLElement} */
export const card = (title, note, ...children) =>
  h("section", { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), note && h("span", { class: "soft" }, note)), children);

/** @type {(columns: string[], rows: Child[][]) => HTMLElement} */
export const table = (columns, rows) =>
  h("div", { class: "scroll" },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
      h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => (/** @type {Node} */ (cell)?.nodeName === "TD" ? cell : h("td", {}, cell))))))));

/** @param {string | undefined} text */
export const wideCell = (text) => h("td", { class: "wide", title: text }, text);

/** @param {string} id An ID that index.html has. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {number | undefined} */
let toastTimer;

/**
 * Show a message for a few seconds.
 * @param {string} text
 */
export function toast(text) {
  const element = byId("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 6000);
}

/**
 * Show a problem at the top of the page, or with no text, hide it.
 * @param {string | null | void} [text]
 */
export function banner(text) {
  Object.assign(byId("trouble"), { textContent: text ?? "", hidden: !text });
}
