// Which version of a frame's label the editor starts from, and keeping unaccepted work.

import { Edit, UNLABELLED } from "./edit.js";
import { outbox } from "./outbox.js";
import { doubtsAbout } from "./review.js";
import { state } from "./state.js";
import { browserStore, drafts } from "./storage.js";

const edits = new Map(); // by frame key; they keep the undo history of frames that were left

// A frame starts with the choice made for the last one that had subjects.
const usuallyComplete = () => browserStore.get("complete") ?? state.latest?.complete ?? true;

const withSuspects = (subjects, isSuspect) =>
  subjects.map((subject, s) => ({ ...subject, suspect: subject.points.map((_, k) => isSuspect(s, k)) }));

// The newest label that the page knows of, or else the pre-label, or else a subject to click through.
export function startingPoint(frame) {
  const unsent = outbox.of(frame).findLast((entry) => entry.kind === "label");
  if (unsent) return { ...unsent.body, base: unsent.id };
  if (frame.label) {
    const { names } = state.project.skeleton;
    const doubts = frame.audit ? [] : doubtsAbout(frame);
    const doubted = (s, k) =>
      doubts.some((doubt) => doubt.subject === s && doubt.keypoints.includes(names[k]));
    return { ...frame.label, subjects: withSuspects(frame.label.subjects, doubted), base: frame.label.id };
  }
  const { subjects = [], suspects = [], run = null } = frame.prelabel ?? {};
  const marked = withSuspects(subjects, (s, k) => suspects.some(([i, point]) => i === s && point === k));
  return { subjects: marked.length ? marked : [{}], complete: usuallyComplete(), base: null, run };
}

// Keypoints that were added or renamed keep their places. A skeleton put in place of another does not.
export const stillFits = (names) => {
  const now = state.project.skeleton.names;
  const kept = names.filter((name, k) => name === now[k]).length;
  const moved = names.some((name, k) => name !== now[k] && now.includes(name));
  return names.length <= now.length && !moved && (kept > 0 || state.project.counts.labelled > 0);
};

export function keepDraft(frame, { subjects, complete, base, names }) {
  drafts.set(frame.key, { subjects, complete, base, names });
}

export function editFor(frame) {
  const { names } = state.project.skeleton;
  const start = startingPoint(frame);
  const kept = edits.get(frame.key);
  const current = kept?.dirty || (kept?.touched && kept.base === start.base && !doubtsAbout(frame).length);
  if (current && stillFits(kept.names)) {
    kept.useNames(names);
    return kept;
  }
  const draft = drafts.get(frame.key);
  const restored = draft && stillFits(draft.names) ? draft : null;
  const edit = new Edit(names, restored ?? start, (restored ?? start).base);
  Object.assign(edit, {
    dirty: Boolean(restored),
    run: start.run ?? null,
    onEdit: () => keepDraft(frame, edit),
  });
  if (restored) keepDraft(frame, edit);
  const needsWork = (subject) => subject.suspect.includes(true) || subject.visibility.includes(UNLABELLED);
  edit.select(Math.max(0, edit.subjects.findIndex(needsWork)));
  edits.set(frame.key, edit);
  return edit;
}

export function forget(key) {
  edits.delete(key);
  drafts.remove(key);
}

// Work that was made on top of an entry of the outbox is now on top of its confirmed label.
export function rebase(entry, label) {
  const { key } = entry.body;
  const draft = drafts.get(key);
  if (draft?.base === entry.id) drafts.set(key, { ...draft, base: label });
  if (edits.get(key)?.base === entry.id) edits.get(key).base = label;
}
