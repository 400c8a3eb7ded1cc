// Moving from frame to frame: accept, skip, go back, look at neighbours.

import { get } from "./api.js";
import { counted, toast } from "./dom.js";
import { editFor, forget, rebase, startingPoint } from "./drafting.js";
import { fitted, placedPoints, UNLABELLED } from "./edit.js";
import { imageNear, imageOf } from "./images.js";
import { outbox } from "./outbox.js";
import * as queue from "./queue.js";
import { doubtsAbout, settle } from "./review.js";
import { frameSubjects } from "./stage.js";
import { changed, state } from "./state.js";
import { browserStore, drafts, tabStore } from "./storage.js";
import { view } from "./view.js";

const trail = []; // the frames shown before this one
let opening = 0;

async function show(frame, { remember = true } = {}) {
  const mine = ++opening;
  state.painted = false;
  state.waiting = true;
  let [image, failure] = [null, null];
  try {
    image = frame && (await imageOf(frame));
  } catch (error) {
    // With no connection the frame waits. One whose image is lost is shown without, so it can be skipped.
    if (error.status === 0 || error.status === 403) frame = null;
    else failure = error.message;
  }
  if (mine !== opening) return;
  if (remember && state.frame && state.frame !== frame) trail.push(state.frame.id);
  const edit = image && state.project.skeleton ? editFor(frame) : null;
  Object.assign(state, {
    frame,
    image,
    edit,
    failure,
    near: null,
    hover: null,
    waiting: false,
    painted: false,
  });
  nearOffset = 0;
  tabStore.set("frame", frame?.id ?? null);
  if (frame) frameSubjects();
  changed();
  // Getting the next ones ready must not compete with drawing this one.
  if (frame) requestAnimationFrame(() => setTimeout(queue.lookAhead));
}

export async function open(id, options) {
  await show(await queue.fetchFrame(id).catch((error) => queue.held(id) ?? Promise.reject(error)), options);
}

export const showAgain = () => show(state.frame);
export const next = () => show(queue.ahead()[0] ?? null);

export function passOver() {
  if (queue.ahead().length) return next();
  toast("No other frame is queued yet.");
}

export async function back() {
  if (trail.length) return open(trail.pop(), { remember: false });
  const { frames } = await get("done");
  const earlier = frames[frames.findIndex((frame) => frame.id === state.frame?.id) + 1];
  return earlier ? open(earlier.id, { remember: false }) : toast("Press L for all labelled frames.");
}

export function accept() {
  const { frame, edit } = state;
  if (state.near) return showNear(0);
  if (!state.showPoses) return (state.showPoses = true);
  const label = edit.label();
  if (!placedPoints(label.subjects).length && (edit.subjects.length || !label.complete)) {
    return toast("No point is placed. Press E if the frame is empty, or S to skip it.");
  }
  // Saving a doubted label as it is says that the user stands by it.
  if (edit.dirty || edit.base === null || doubtsAbout(frame).length) {
    edit.base = outbox.add("label", frame, { ...label, names: edit.names, base: edit.base }).id;
    edit.dirty = false;
    drafts.remove(frame.key);
    state.latest = label;
    if (label.subjects.length && !frame.label) browserStore.set("complete", label.complete);
    const open = label.subjects
      .flatMap((s) => (s.crowd ? [] : s.visibility))
      .filter((flag) => flag === UNLABELLED);
    if (open.length) toast(`Accepted with ${counted(open.length, "point")} not labelled. B goes back.`);
  }
  if (frame.label) settle(frame.label);
  queue.finish(frame);
  return next();
}

export function skip() {
  const { frame } = state;
  if (startingPoint(frame).base === null) {
    outbox.add("skip", frame, {});
    toast("Skipped. B goes back.");
  }
  queue.finish(frame);
  return next();
}

// Back to the saved label or the newest pre-label. It can be undone.
export function reset() {
  const { frame, edit } = state;
  const start = startingPoint(frame);
  edit.replace(start.subjects, start.complete);
  Object.assign(edit, { base: start.base, run: start.run ?? null, dirty: false });
  drafts.remove(frame.key);
  view.reveal(placedPoints(edit.subjects));
}

export function copyPrevious() {
  const { frame, edit, near } = state;
  if (frame.audit) return toast("An audit frame is labelled from scratch.");
  const subjects = near ? near.subjects : state.latest?.subjects.filter((subject) => !subject.crowd);
  if (!subjects?.length) return toast("There is no pose to copy.");
  // Depths and boxes belong to the other frame.
  edit.replace(
    subjects.map((s) => ({ ...s, points: s.points.map((p) => p.slice(0, 2)), box: null, area: null })),
  );
  view.reveal(placedPoints(edit.subjects));
  return showNear(0);
}

let nearOffset = 0;

export const stepNear = (by) => showNear(nearOffset + by);

export async function showNear(offset) {
  const { frame } = state;
  nearOffset = offset;
  if (offset === 0) return (state.near = null);
  try {
    const near = await get(`frames/${frame.id}/near?offset=${offset}`);
    if (nearOffset !== offset) return;
    const image = await imageNear(frame, offset);
    if (nearOffset !== offset || state.frame !== frame) return;
    const subjects = near.subjects?.map((subject) => fitted(subject, state.edit?.count ?? 0));
    state.near = { offset, image, title: near.title, subjects };
  } catch (error) {
    nearOffset = state.near?.offset ?? 0;
    throw error;
  }
}

// Give up a label that did not go through.
export async function discard(entry) {
  outbox.remove(entry);
  forget(entry.body.key);
  queue.reopen(entry.frame);
  if (state.frame?.id === entry.frame) await open(entry.frame);
}

outbox.onSaved = (entry, label) => {
  const frame = queue.held(entry.frame);
  if (entry.kind === "skip") return frame && !frame.label && (frame.state = "skipped");
  rebase(entry, label);
  if (frame && label > (frame.label?.id ?? 0)) {
    const { subjects, complete } = entry.body;
    Object.assign(frame, { state: "labelled", prelabel: null, label: { id: label, subjects, complete } });
  }
};
