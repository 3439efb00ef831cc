// The model and the modes that a question is sent with.
import { capabilities, get } from "../api.js";
import { byId, capitalised, make } from "../dom.js";
import { load, save } from "../storage.js";

const MODES = {
  repair: "Corrects or withdraws each reference before it is shown.",
  ground: "Finds real works first, and has the model cite only those.",
  abstain: "Leaves out a risky reference that no record confirms.",
  suppress: "Scales down the neurons that go with invented fields.",
  steer: "Shifts the model's states where an error is expected.",
};
const RETRY_MILLISECONDS = 3000;
const chosenModes = () => [...byId("modes").querySelectorAll(":checked:enabled")].map((toggle) => toggle.value);
let retry = null;

// The list is asked for again until there is one, since an upstream is often started after the page.
async function loadModels() {
  clearTimeout(retry);
  const stored = load("settings");
  try {
    if (!byId("modes").children.length) offerModes(await capabilities(), stored);
    const served = new Set((await get("v1/models")).data.map((model) => model.id));
    const models = [...served].filter((name) => served.has(`${name}+off`));
    if (!models.length) throw new Error("The server has no models.");
    byId("model").replaceChildren(...models.map((name) => new Option(name, name, false, name === stored?.model)));
    byId("models-error").textContent = "";
  } catch (error) {
    const message = `${error.message} This page keeps trying.`;
    // A screen reader would say it again at each try.
    if (byId("models-error").textContent !== message) byId("models-error").textContent = message;
    retry = setTimeout(loadModels, RETRY_MILLISECONDS);
  }
}

function offerModes({ default_modes: defaults, refused_modes: refused }, stored) {
  const toggles = Object.entries(MODES).map(([mode, effect]) => {
    const checked = !refused[mode] && (stored?.modes ?? defaults).includes(mode);
    const toggle = make("input", { type: "checkbox", value: mode, checked, disabled: refused[mode] && "" });
    const about = refused[mode] ? `Unavailable: ${refused[mode].replaceAll("`", "")}.` : effect;
    return make(
      "label",
      { class: "choice" },
      toggle,
      make("span", {}, make("b", {}, capitalised(mode)), " ", make("span", { class: "quiet" }, about)),
    );
  });
  byId("modes").replaceChildren(...toggles);
  byId("compare").checked = Boolean(stored?.compares);
  showChoice();
}

function showChoice() {
  const modes = chosenModes();
  byId("compare").disabled = !modes.length;
  byId("compare-about").textContent = modes.length
    ? "Writes the reply twice: without these modes, and with them."
    : "Choose a mode first.";
  byId("modes-button").textContent = `Modes: ${modes.join(", ") || "none"}`;
}

export function showModes(isShown) {
  byId("modes-panel").hidden = !isShown;
  byId("modes-button").ariaExpanded = isShown;
}

// Each reply that a question is to get, by its modes.
export function sides() {
  const modes = chosenModes();
  return modes.length && byId("compare").checked ? [[], modes] : [modes];
}

export async function chosenModel() {
  if (!byId("model").value) await loadModels();
  if (!byId("model").value) throw new Error("There is no model to ask yet.");
  return byId("model").value;
}

byId("settings").onchange = () => {
  showChoice();
  save("settings", { model: byId("model").value, modes: chosenModes(), compares: byId("compare").checked });
};
byId("settings").onkeydown = ({ key }) => {
  if (key !== "Escape" || byId("modes-panel").hidden) return;
  showModes(false);
  byId("modes-button").focus();
};
byId("modes-button").onclick = () => showModes(byId("modes-panel").hidden);
loadModels();
