// Copying text, or works in a reference manager's format.
import { asJson, call } from "./api.js";
import { announce, make } from "./dom.js";

export function copyWorks(works, format, what) {
  const written = call("v1/works/export", asJson({ works, format })).then((response) => response.text());
  return copy(written, what);
}

// The text may be a promise, since Safari refuses a write that starts after the click.
export async function copy(text, what) {
  try {
    if (navigator.clipboard) {
      const content = Promise.resolve(text).then((ready) => new Blob([ready], { type: "text/plain" }));
      await Promise.all([content, navigator.clipboard.write([new ClipboardItem({ "text/plain": content })])]);
    } else {
      copyBySelecting(await text);
    }
    announce(`Copied ${what}.`);
  } catch (error) {
    announce(`Nothing was copied. ${error.message}`);
  }
}

// A page from another machine, without TLS, is given no clipboard.
function copyBySelecting(text) {
  const [focused, holder] = [document.activeElement, make("textarea", { class: "unseen", readonly: "" }, text)];
  focused.after(holder);
  holder.select();
  const wasCopied = document.execCommand("copy");
  holder.remove();
  focused.focus();
  if (!wasCopied) throw new Error("The browser refused.");
}
