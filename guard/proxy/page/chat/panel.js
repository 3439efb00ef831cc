// The explanation that opens at a field. It follows the field in the document, so its link is next for the Tab key.
import { button, make, update } from "../dom.js";

const GAP = 6;
const EDGE = 8;
const panel = make("div", {
  class: "panel",
  popover: "manual",
  role: "dialog",
  "aria-label": "About this field",
  tabindex: -1,
});
let opened = null;

const pieces = () => [...opened.text.querySelectorAll(`.field[data-key="${opened.key}"]`)];
export const isPanelOpen = () => Boolean(opened);

export function togglePanel(text, key, explain) {
  const wasOpen = opened?.text === text && opened.key === key;
  closePanel();
  if (wasOpen) return;
  opened = { text, key, explain, isAbove: null };
  refreshPanel();
  panel.scrollIntoView({ block: "nearest" });
}

export function closePanel() {
  const [field] = opened ? pieces() : [];
  opened = null;
  field?.setAttribute("aria-expanded", false);
  field?.removeAttribute("aria-describedby");
  if (panel.contains(document.activeElement)) field?.focus({ preventScroll: true });
  panel.remove();
}

// The reply can go on, and a verdict can arrive, while it is open.
export function refreshPanel() {
  const [field] = opened ? pieces() : [];
  if (!field?.isConnected) return closePanel();
  const body = make("div", { id: "explanation" }, opened.explain());
  update(panel, body, button("×", closePanel, { class: "close", "aria-label": "Close" }));
  field.setAttribute("aria-expanded", true);
  field.setAttribute("aria-describedby", body.id);
  if (field.nextSibling !== panel) field.after(panel);
  panel.togglePopover(true);
  place(pieces().flatMap((piece) => [...piece.getClientRects()]));
}

function place(lines) {
  const [{ top, left }, { bottom }] = [lines[0], lines.at(-1)];
  const { width, height } = panel.getBoundingClientRect();
  const floor = document.querySelector(".composer").getBoundingClientRect().top;
  const wall = opened.text.parentElement.getBoundingClientRect().right;
  opened.isAbove ??= bottom + GAP + height > floor && top - GAP - height > 0;
  panel.style.top = `${scrollY + (opened.isAbove ? top - GAP - height : bottom + GAP)}px`;
  panel.style.left = `${Math.max(EDGE, Math.min(left, wall - width))}px`;
}

// A click, unlike a touch, is no start of scrolling.
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (opened && ![panel, ...pieces()].some((part) => part.contains(target))) closePanel();
  });
}
document.addEventListener("keydown", ({ key }) => key === "Escape" && closePanel());
document.addEventListener("scroll", ({ target }) => target !== document && target !== panel && refreshPanel(), true);
addEventListener("resize", refreshPanel);
