// The frames that the page holds, and which of them comes next.

import { get } from "./api.js";
import { preload } from "./images.js";
import { outbox } from "./outbox.js";
import { changed, state } from "./state.js";

const IN_HAND = 4;
const known = new Map();
const finished = new Set(); // accepted or skipped in this tab
let upcoming = [];
let asked = 0;

// An answer that was overtaken by a save must not undo it.
function remember(frame) {
  const held = known.get(frame.id);
  if (held?.key !== frame.key) return known.set(frame.id, frame).get(frame.id);
  return (frame.label?.id ?? 0) < (held.label?.id ?? 0) ? held : Object.assign(held, frame);
}

export const held = (id) => known.get(id);
export const finish = (frame) => finished.add(frame.id);
export const reopen = (id) => finished.delete(id);

export async function fetchFrame(id) {
  return remember(await get(`frames/${id}`));
}

// The queued frames in the order that they will be shown: on from the present one, and round to the start.
export function ahead() {
  const here = state.frame?.id ?? 0;
  return upcoming
    .filter(
      (frame) => frame.id !== here && !frame.label && !finished.has(frame.id) && !outbox.of(frame).length,
    )
    .sort((a, b) => (a.id < here) - (b.id < here) || a.id - b.id);
}

export async function refresh() {
  const mine = ++asked;
  const quiet = !outbox.entries.length;
  // From the present frame itself, so that a newer pre-label for it is heard of too.
  const answer = await get(`queue?after=${Math.max(0, (state.frame?.id ?? 0) - 1)}`);
  if (mine !== asked) return;
  upcoming = answer.frames.map(remember);
  if (quiet && !outbox.entries.length) state.latest = answer.latest;
  preload(ahead());
  changed();
}

// After a step along the queue, the frames in hand will do. A failure is told by the next poll.
export function lookAhead() {
  if (upcoming.includes(state.frame) && ahead().length >= IN_HAND) preload(ahead());
  else refresh().catch(() => {});
}
