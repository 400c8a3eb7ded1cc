// Saying whether everything is saved and, if not, where it waits.

import { counted, set } from "../dom.js";
import { onChange, state } from "../state.js";
import { allDrafts } from "./drafts.js";
import { outbox } from "./outbox.js";
import { otherPorts } from "./ports.js";
import { browserStore } from "./storage.js";

const SAVED = "All saved";
const total = (ports, name) => ports.reduce((sum, port) => sum + port[name], 0);

function summaryOf(ports, trouble, drafts) {
  const away = total(ports, "unsent") + (state.project?.elsewhere ?? 0);
  const unsent = outbox.entries.length + away;
  if (unsent && (away || trouble || outbox.problems.length)) return [`${unsent} not saved`, "bad"];
  if (unsent) return ["Saving…", "warn"];
  if (ports.length) return [`${counted(total(ports, "drafts"), "draft")} elsewhere`, "warn"];
  if (state.trouble) return ["No connection", "bad"];
  return state.project ? [SAVED, drafts ? "warn" : "good"] : ["", ""];
}

function waitingAt({ port, unsent, drafts }) {
  const held = [unsent && counted(unsent, "unsent label"), drafts && counted(drafts, "draft")];
  return (
    `This browser holds ${held.filter(Boolean).join(" and ")} for this project's page at port ${port}. ` +
    `Go on in that tab, or run \`posepick label --port ${port}\` once the port is free.`
  );
}

let ports = [];

// Reading cookies is too slow to do at each move of the pointer.
export const lookAtPorts = () => (ports = otherPorts());

onChange(() => {
  const trouble = state.trouble ?? outbox.error?.message;
  const drafts = allDrafts().length;
  const [textContent, className] = summaryOf(ports, trouble, drafts);
  set("saved", { textContent, className });
  set("choose", { hidden: !outbox.problems.length });
  const except = textContent === SAVED ? "except " : "";
  set("drafts", { textContent: except + counted(drafts, "draft"), hidden: !drafts });
  const kept = browserStore.failed ? "Keep this tab open" : "Your work is kept in this browser";
  const elsewhere = state.project?.elsewhere;
  const alerts = [
    trouble && `${trouble} ${kept}, and will be sent when it can be.`,
    browserStore.failed &&
      "This browser's storage is off or full, so a reload loses whatever is not yet saved.",
    ...ports.map(waitingAt),
    elsewhere && `Another browser holds ${counted(elsewhere, "unsent label")}. Open this page there.`,
    ...(state.project?.loop.errors ?? []),
  ].filter(Boolean);
  set("alert", { textContent: alerts.join("\n"), hidden: !alerts.length });
});
