import "./stage.js";
import "./pointer.js";
import "./panel.js";
import "./keyboard.js";
import { outbox } from "./outbox.js";
import { next, open } from "./session.js";
import { editSkeleton } from "./skeleton.js";
import { state } from "./state.js";
import { hear, sync } from "./sync.js";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

addEventListener("beforeunload", (event) => outbox.entries.length && event.preventDefault());

for (await hear(); !state.project; await hear()) await pause(1000);
// After a reload, the address names the frame that was open.
await (/^#\d+$/.test(location.hash) ? open(Number(location.hash.slice(1))).catch(next) : next());
if (!state.project.skeleton) editSkeleton();
for (;;) {
  await pause(state.frame ? 1000 : 300);
  await sync().catch(reportError);
}
