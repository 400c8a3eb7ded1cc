// Changes on their way to the server. An entry stays in the browser's storage until the server confirms
// it, and any tab sends it. The server knows an entry by its id, so sending one twice does no harm.
//
// An entry is {id, time, kind, frame, title, body, problem}, and its kind is "label", "skip" or "requeue".
// `body.base` is the id of the label that it replaces or withdraws or, if that one was itself unconfirmed,
// the id of its entry.

import { post } from "../api.js";
import { changed } from "../state.js";
import { browserStore } from "./storage.js";

export const UNSENT = "unsent:";
const FINAL = [404, 409, 413, 422];

export const withdraws = (entry) => entry.kind === "skip" && (entry.body.base ?? null) !== null;

const keep = (entry) => browserStore.set(UNSENT + entry.id, entry);

// The cost of a label and of its correction, as that of one label.
function summed(first, second) {
  if (!first || !second) return null;
  return { ...first, clicks: first.clicks + second.clicks, seconds: first.seconds + second.seconds };
}

class Outbox {
  error = null;
  onSaved = () => {};
  onProblem = () => {};
  #sending = false;

  get entries() {
    return browserStore.startingWith(UNSENT).map(([, entry]) => entry);
  }

  get problems() {
    return this.entries.filter((entry) => entry.problem);
  }

  of(frame) {
    return this.entries.filter((entry) => entry.frame === frame.id && entry.body.key === frame.key);
  }

  add(kind, frame, body) {
    const time = Math.max(Date.now(), (this.entries.at(-1)?.time ?? 0) + 1);
    const entry = { id: crypto.randomUUID(), time, kind, frame: frame.id, title: frame.title };
    keep({ ...entry, body: { key: frame.key, ...body } });
    this.send();
    return entry;
  }

  #madeOn(entry) {
    return this.entries.filter((later) => later.body.base === entry.id);
  }

  // Give an entry up. Those that were made on top of it are now made on top of what it was.
  giveUp(entry) {
    for (const later of this.#madeOn(entry)) {
      const cost = entry.kind === "label" ? summed(entry.body.cost, later.body.cost) : later.body.cost;
      keep({ ...later, body: { ...later.body, base: entry.body.base, cost } });
    }
    browserStore.remove(UNSENT + entry.id);
  }

  sendOver(entry, base) {
    keep({ ...entry, body: { ...entry.body, base }, problem: null });
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      for (let entry; (entry = this.#next());) await this.#deliver(entry);
      this.error = null;
    } catch (error) {
      this.error = error;
    }
    this.#sending = false;
    changed();
  }

  #next() {
    // A newer version of a label takes the place of one that did not go through.
    for (const entry of this.problems) if (this.#madeOn(entry).length) this.giveUp(entry);
    return this.entries.find((entry) => !entry.problem);
  }

  async #deliver(entry) {
    try {
      const { label } = await post(`frames/${entry.frame}/${entry.kind}`, { ...entry.body, id: entry.id });
      this.onSaved(entry, label);
      browserStore.remove(UNSENT + entry.id);
    } catch (error) {
      if (!FINAL.includes(error.status)) throw error;
      if (entry.kind !== "label" && error.status !== 409) return this.giveUp(entry);
      const now = browserStore.get(UNSENT + entry.id);
      if (now?.body.base !== entry.body.base) return; // Another tab has settled it meanwhile.
      keep({ ...entry, problem: { conflict: error.status === 409, message: error.message } });
      if (!this.#madeOn(entry).length) this.onProblem();
    }
  }
}

export const outbox = new Outbox();

// A frame's {state, label, withdrawn} once the server has taken an entry, and given it the id `label`.
export function after(frame, entry, label = entry.id) {
  if (entry.kind === "label")
    return { state: "labelled", label: { ...entry.body, id: label }, withdrawn: null };
  if (withdraws(entry)) return { state: "skipped", label: null, withdrawn: frame.label ?? frame.withdrawn };
  return frame.label ? {} : { state: entry.kind === "skip" ? "skipped" : "queued" };
}

// The frame as it will be when all is sent, with the `base` that a further change to it is made on.
export function withUnsent(frame) {
  const now = { ...frame, base: frame.label?.id ?? null };
  for (const entry of outbox.of(frame)) {
    Object.assign(now, after(now, entry));
    if (entry.kind === "label" || withdraws(entry)) now.base = entry.id;
  }
  return now;
}
