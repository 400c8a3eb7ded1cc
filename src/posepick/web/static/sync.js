// Hearing from the server. News changes the frames to come, and never the points on screen.

import { get } from "./api.js";
import { stillFits } from "./drafting.js";
import { outbox } from "./outbox.js";
import * as queue from "./queue.js";
import { next, showAgain } from "./session.js";
import { changed, state } from "./state.js";

let heard = null;

function followSkeleton() {
  const { edit, frame, project } = state;
  if (!project.skeleton || !frame || state.failure) return;
  if (JSON.stringify(edit?.names) === JSON.stringify(project.skeleton.names)) return;
  if (edit && stillFits(edit.names)) return edit.useNames(project.skeleton.names);
  state.edit = null;
  return showAgain();
}

export async function hear() {
  try {
    const project = await get("state");
    if (state.dragging) return;
    state.project = project;
    state.trouble = null;
    await followSkeleton();
    outbox.send();
    if (heard !== project.revision) await queue.refresh();
    heard = project.revision;
  } catch (error) {
    if (error.status === undefined) throw error;
    const advice = {
      0: "No connection to posepick. If it has stopped, run `posepick label` again.",
      403: "This address now belongs to another project or token. Run `posepick label` for this project.",
    };
    state.trouble = advice[error.status] ?? error.message;
    heard = null;
  } finally {
    changed();
  }
}

export async function sync() {
  await hear();
  if (state.project && !state.frame && queue.ahead().length) await next();
}
