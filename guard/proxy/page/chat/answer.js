// Telling a reply's answer from its thinking, and from what citeprobe wrote into it.
const THINKING = /^\s*<think>([^]*?)(?:<\/think>|$)/;
// Some templates write the opening tag themselves.
const UNOPENED_THINKING = /^((?:(?!<\/?think>)[^`]|`[^`]*`)*?(?:^|\n|[.!?] ?))<\/think>/;
// The page says all that the note and the remarks say, at the fields themselves.
const NOTE = /\n\n---\n[⚠✓] citeprobe:.*(?:\n- .*)*(?:\n\n\[citeprobe\]: #\S*)?$/;
export const REMARK = / ?\[⚠ citeprobe: (?!withdrawn, |left out, )[^[\]\n]*\]/g;
export const GAP = /\[⚠ citeprobe: (?:withdrawn|left out), [^[\]\n]*\]/g;

// `start` is the answer's offset in the content.
export function divided(content) {
  const [ahead, thinking] = THINKING.exec(content) ??
    (content.includes("</think>") ? UNOPENED_THINKING.exec(content) : null) ?? ["", ""];
  return { thinking, start: ahead.length, answer: content.slice(ahead.length).replace(NOTE, "") };
}
