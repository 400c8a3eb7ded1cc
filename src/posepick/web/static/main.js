import "./editor/stage.js";
import "./editor/mouse.js";
import "./panels/frame-details.js";
import "./editor/keyboard.js";
import { next, open } from "./editor/navigation.js";
import { editSkeleton } from "./panels/keypoints.js";
import { choose } from "./saving/conflict.js";
import { outbox } from "./saving/outbox.js";
import { tabStore } from "./saving/storage.js";
import { state } from "./state.js";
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
