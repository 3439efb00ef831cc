import { loadModels } from "./chat.js";
import { byId, showError } from "./dom.js";
import "./draft.js";

function showView() {
  const current = location.hash === "#draft" ? "#draft" : "#chat";
  for (const link of document.querySelectorAll("nav a")) {
    byId(`${link.hash.slice(1)}-view`).hidden = link.hash !== current;
    link.ariaCurrent = link.hash === current ? "page" : null;
  }
}

byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim());
  byId("key-form").hidden = true;
  showError(null);
  loadModels().catch(showError);
};
addEventListener("hashchange", showView);
showView();
loadModels().catch(showError);
