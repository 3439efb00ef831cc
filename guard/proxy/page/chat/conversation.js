// The turns of the chat: sending a question, stopping its reply, and keeping both over a reload.
import { asJson, call, events } from "../api.js";
import { announce, byId, make } from "../dom.js";
import { load, save } from "../storage.js";
import { Reply } from "./reply.js";
import { chosenModel, showModes, sides } from "./settings.js";

let turns = [];
let running = null;

function addTurn(question, states) {
  const replies = states.map((state) => new Reply(state));
  const answers = make(
    "div",
    { class: "replies" },
    replies.map((reply) => reply.element),
  );
  byId("turns").append(make("div", { class: "turn" }, make("h2", { class: "asked" }, question), answers));
  turns.push({ question, replies });
  return replies;
}

// Of two compared replies, the conversation goes on from the one with the modes.
function history() {
  const answered = turns.filter(({ replies }) => replies.at(-1).said);
  return answered.flatMap(({ question, replies }) => [
    { role: "user", content: question },
    { role: "assistant", content: replies.at(-1).said },
  ]);
}

async function send(question) {
  const body = { messages: [...history(), { role: "user", content: question }], stream: true };
  const modes = sides();
  // With one seed, only the modes differ. Some upstreams refuse a seed, so it is not sent otherwise.
  if (modes.length > 1) body.seed = Math.floor(Math.random() * 2 ** 31);
  const title = (side) => (side.length ? `With ${side.join(", ")}` : modes.length > 1 && "As the model wrote it");
  const replies = addTurn(
    question,
    modes.map((side) => ({ title: title(side) })),
  );
  showModes(false);
  scrollTo(0, document.documentElement.scrollHeight);

  setRunning(new AbortController());
  await Promise.all(
    replies.map((reply, side) =>
      stream(reply, { ...body, guard: { mode: modes[side].length ? modes[side] : "flag" } }),
    ),
  );
  setRunning(null);
  if (!replies[0].element.isConnected) return;
  if (!replies.at(-1).said) byId("prompt").value ||= question;
  if (keep()) announce(replies.at(-1).summary, { isShown: false });
  else announce("The browser has no room for this conversation, so a reload will lose it.");
}

async function stream(reply, body) {
  const { signal } = running;
  const stopped = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  try {
    const model = await Promise.race([chosenModel(), stopped]);
    const response = await call("v1/chat/completions", { ...asJson({ ...body, model }), signal });
    for await (const chunk of events(response)) reply.add(chunk);
    reply.end(new Error("The reply was cut off."));
  } catch (error) {
    reply.end(error);
  }
}

function setRunning(controller) {
  running = controller;
  byId("send").textContent = running ? "Stop" : "Send";
}

function keep() {
  const prompt = byId("prompt").value;
  return save("conversation", turns.length || prompt ? { turns, prompt } : null);
}

function submit() {
  const question = byId("prompt").value.trim().toWellFormed();
  if (running || !question) return;
  byId("prompt").value = "";
  send(question);
}

byId("send").onclick = () => (running ? running.abort() : submit());
byId("prompt").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
};
for (const suggestion of byId("suggestions").children) {
  suggestion.onclick = () => {
    byId("prompt").value = suggestion.textContent;
    submit();
    byId("send").focus();
  };
}
byId("new-chat").onclick = () => {
  running?.abort();
  turns = [];
  byId("turns").replaceChildren();
  byId("prompt").value = "";
  byId("prompt").focus();
  keep();
};
// A reload breaks off a running reply, which is then stored as stopped and not as failed.
addEventListener("beforeunload", () => running?.abort());
addEventListener("pagehide", keep);

const stored = load("conversation");
for (const { question, replies } of stored?.turns ?? []) addTurn(question, replies).forEach((reply) => reply.end());
byId("prompt").value = stored?.prompt ?? "";
