// Building elements, and bringing those on the page up to date.
export const byId = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const PROPERTIES = ["onclick", "onchange", "onkeydown", "checked"];
const present = (children) => children.flat(Infinity).filter(Boolean);

// Strings among the children become text nodes, so nothing from a model or a file is ever markup.
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (PROPERTIES.includes(name)) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  make("button", { type: "button", onclick, ...attributes }, label);
export const isWebAddress = (address) => /^https?:\/\//i.test(address);
export const link = (href, attributes, ...children) =>
  make("a", { href, target: "_blank", rel: "noreferrer", ...attributes }, children);

// Nodes are reused where they can be, so that the focus, a selection and a click outlast a redraw.
export function update(parent, ...children) {
  patchChildren(parent, make("div", {}, children));
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;

function patchChildren(parent, model) {
  // An open panel is a guest among them, and stays.
  const own = () => [...parent.childNodes].filter((node) => !node.popover);
  const spare = Map.groupBy(own(), kindOf);
  const wanted = [...model.childNodes].map((node) => patched(spare.get(kindOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  const kept = own();
  let place = 0;
  for (const node of wanted) {
    if (node === kept[place]) place++;
    else parent.insertBefore(node, kept[place] ?? null);
  }
}

function patched(node, model) {
  if (!node) return model;
  if (node instanceof Text) {
    if (model.data.startsWith(node.data)) node.appendData(model.data.slice(node.length));
    else node.data = model.data;
    return node;
  }
  // It is the user who opens and closes a <details>.
  for (const name of node.getAttributeNames())
    if (name !== "open" && !model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  for (const name of PROPERTIES) if (node[name] !== model[name]) node[name] = model[name];
  patchChildren(node, model);
  return node;
}

// However often the result is called, `draw` runs at most once a frame.
export function eachFrame(draw) {
  let request = null;
  return () => {
    request ??= requestAnimationFrame(() => {
      request = null;
      draw();
    });
  };
}

let fading = null;

// A passing message, which screen readers also speak.
export function announce(message, { isShown = true } = {}) {
  byId("announcement").textContent = message;
  byId("announcement").className = isShown ? "toast" : "unseen";
  clearTimeout(fading);
  fading = setTimeout(() => byId("announcement").replaceChildren(), 4000);
}
