import { asJson, call, chunks } from "./api.js";
import { byId, make, showError } from "./dom.js";
import { Reply } from "./reply.js";

// A small model can repeat itself until its context is full.
const LONGEST_REPLY = 4096;
const toggles = [...byId("modes").querySelectorAll("input")];
const chosenModes = () => toggles.filter((toggle) => toggle.checked && !toggle.disabled).map((toggle) => toggle.value);
let served = [];
let history = [];
let running = null;

export async function loadModels() {
  served = (await (await call("v1/models")).json()).data.map((model) => model.id);
  const bases = served.filter((name) => served.includes(`${name}+off`));
  byId("model").replaceChildren(...bases.map((name) => new Option(name)));
  offerModes();
}

function offerModes() {
  for (const toggle of toggles) toggle.disabled = !served.includes(`${byId("model").value}+${toggle.value}`);
  byId("compare").disabled = !chosenModes().length;
}

async function send() {
  const asked = { role: "user", content: byId("prompt").value };
  const modes = chosenModes();
  const sides = modes.length && byId("compare").checked ? [[], modes] : [modes];
  const replies = sides.map((modes) => new Reply(modes.length ? `With ${modes.join(", ")}` : "Without mitigation"));
  const turn = make("div", { class: "turn" }, make("h2", { class: "asked" }, asked.content), make("div", { class: "replies" }, ...replies.map((reply) => reply.element)));
  byId("turns").append(turn);
  turn.scrollIntoView({ block: "nearest" });
  byId("prompt").value = "";
  showError(null);

  // One seed for both sides, so that only the mitigation differs.
  const body = { model: byId("model").value, messages: [...history, asked], stream: true, max_tokens: LONGEST_REPLY, seed: Math.floor(Math.random() * 2 ** 31) };
  const earlier = history;
  setRunning(new AbortController());
  await Promise.all(replies.map((reply, side) => stream(reply, { ...body, guard: { mode: sides[side].length ? sides[side] : "flag" } })));
  setRunning(null);
  const { content } = replies.at(-1);
  if (content) earlier.push(asked, { role: "assistant", content });
  else if (earlier === history) byId("prompt").value ||= asked.content;
}

async function stream(reply, body) {
  try {
    const response = await call("v1/chat/completions", { ...asJson(body), signal: running.signal });
    for await (const chunk of chunks(response)) reply.add(chunk);
  } catch (error) {
    reply.fail(error);
  }
}

function setRunning(controller) {
  running = controller;
  byId("send").textContent = running ? "Stop" : "Send";
  byId("send").formNoValidate = Boolean(running);
}

byId("chat-form").onchange = offerModes;
byId("chat-form").onsubmit = (event) => {
  event.preventDefault();
  if (running) running.abort();
  else send();
};
byId("prompt").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) byId("chat-form").requestSubmit();
};
byId("clear").onclick = () => {
  running?.abort();
  history = [];
  byId("turns").replaceChildren();
  byId("prompt").focus();
};
