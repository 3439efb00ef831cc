import "./chat/conversation.js";
import { closePanel } from "./chat/panel.js";
import { byId } from "./dom.js";
import "./draft/check.js";

const scrolled = new Map();
let shown = null;

function showView() {
  scrolled.set(shown, scrollY);
  shown = location.hash === "#draft" ? "draft" : "chat";
  closePanel();
  for (const link of document.querySelectorAll("nav a")) {
    const view = link.hash.slice(1);
    byId(`${view}-view`).hidden = view !== shown;
    link.ariaCurrent = view === shown ? "page" : null;
  }
  scrollTo(
    0,
    scrolled.get(shown) ?? (shown === "chat" && byId("turns").hasChildNodes() ? document.body.scrollHeight : 0),
  );
}

history.scrollRestoration = "manual";
addEventListener("hashchange", showView);
showView();
// On a phone, the keyboard would cover half of the page.
if (matchMedia("(pointer: fine)").matches)
  byId(shown === "chat" ? "prompt" : "draft-text").focus({ preventScroll: true });
