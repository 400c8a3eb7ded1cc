// Edits not yet accepted. Every tab sees them all, and two tabs on one frame each keep their own.
//
// A draft is {slot, stamp, time, tab, key, frame, title, base, cost} and a version of the label.

import { browserStore, tabStore } from "./storage.js";

export const DRAFT = "draft:";
const tab = tabStore.get("tab") ?? crypto.randomUUID();
tabStore.set("tab", tab);

// A draft of the first release is named by its frame's key, and says no more about the frame.
export const allDrafts = () =>
  browserStore
    .startingWith(DRAFT)
    .map(([slot, draft]) => ({ key: slot.slice(DRAFT.length), ...draft, slot }));

export function draftOf(frame) {
  const drafts = allDrafts().filter((draft) => draft.key === frame.key);
  return drafts.findLast((draft) => draft.tab === tab) ?? drafts.at(-1);
}

// Unless another tab has worked on it since.
export function dropDraft(draft) {
  if (draft && browserStore.get(draft.slot)?.stamp === draft.stamp) browserStore.remove(draft.slot);
}

export function keepDraft(frame, edit) {
  const before = edit.draft;
  const stamp = crypto.randomUUID();
  const about = { stamp, time: Date.now(), tab, key: frame.key, frame: frame.id, title: frame.title };
  edit.draft = { slot: DRAFT + stamp, stamp };
  browserStore.set(edit.draft.slot, { ...about, ...edit.version, base: edit.base, cost: edit.cost });
  dropDraft(before);
}
