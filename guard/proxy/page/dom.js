export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so nothing from a model or a file is ever markup.
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

export function showError(error) {
  byId("error").textContent = error?.message ?? "";
}
