import "./stage.js";
import "./pointer.js";
import "./panel.js";
import "./keyboard.js";
import { choose } from "./conflict.js";
import { outbox } from "./outbox.js";
import { next, open } from "./session.js";
import { editSkeleton } from "./skeleton.js";
import { state } from "./state.js";
import { tabStore } from "./storage.js";
import { hear, sync } from "./sync.js";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

addEventListener("beforeunload", (event) => outbox.entries.length && event.preventDefault());

for (await hear(); !state.project; await hear()) await pause(1000);
document.title = `${state.project.name} · posepick`;
const beforeReload = tabStore.get("frame");
await (beforeReload ? open(beforeReload).catch(next) : next());
if (!state.project.skeleton) editSkeleton();
else if (outbox.problems.length) choose().catch(() => {});
for (;;) {
  await pause(state.frame ? 1000 : 300);
  await sync().catch(reportError);
}
