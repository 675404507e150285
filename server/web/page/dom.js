// Makes elements, and brings those on the screen up to date. Nothing here parses markup, so whatever
// a user has named a kernel stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

// `html.p({class: "note"}, "text", child)`. The attributes may be left out.
function makers(namespace) {
  const maker =
    (tag) =>
    (...children) => {
      const attributes = children[0]?.constructor === Object ? children.shift() : {};
      return fill(document.createElementNS(namespace, tag), attributes, children);
    };
  return new Proxy({}, { get: (_, tag) => maker(tag) });
}

export const html = makers("http://www.w3.org/1999/xhtml");
export const svg = makers("http://www.w3.org/2000/svg");

const identityOf = (node) => `${node.nodeName} ${node.getAttribute?.("data-key") ?? ""}`;

function patch(shown, wanted) {
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, [...wanted.childNodes]);
}

function patchChildren(parent, wanted) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const identity = identityOf(node);
    if (!spare.get(identity)?.push(node)) spare.set(identity, [node]);
  }
  const children = wanted.map((node) => {
    const match = spare.get(identityOf(node))?.shift();
    if (match) patch(match, node);
    return match ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// Touches only what differs, so the selection, the focus and every scroll position survive.
// Elements that come and go among their like need a `data-key`.
export function show(parent, ...children) {
  patchChildren(parent, [...html.div(children).childNodes]);
}
