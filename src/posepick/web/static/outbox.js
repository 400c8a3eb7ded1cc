// Labels and skips on their way to the server. An entry stays in the browser until the server confirms it.
//
// An entry is {id, time, kind, frame, title, body}. `body.base` is the id of the label that it replaces or,
// if that one is itself unconfirmed, the id of its entry. Sending an entry twice does no harm.

import { post } from "./api.js";
import { changed } from "./state.js";
import { browserStore } from "./storage.js";

const FINAL = [404, 409, 413, 422];

class Outbox {
  entries = browserStore.startingWith("unsent:").sort((a, b) => a.time - b.time);
  error = null;
  onSaved = () => {};
  onProblem = () => {};
  #sending = false;

  get problems() {
    return this.entries.filter((entry) => entry.problem);
  }

  of(frame) {
    return this.entries.filter((entry) => entry.frame === frame.id && entry.body.key === frame.key);
  }

  add(kind, frame, body) {
    const entry = { id: crypto.randomUUID(), time: Date.now(), kind, frame: frame.id, title: frame.title };
    entry.body = { key: frame.key, ...body };
    this.entries.push(entry);
    this.#keep(entry);
    this.send();
    return entry;
  }

  #keep(entry) {
    browserStore.set(`unsent:${entry.id}`, { ...entry, problem: undefined });
  }

  // Take an entry out. Those that were made on top of it are now made on top of `base`.
  remove(entry, base = entry.body.base) {
    for (const later of this.entries.filter((each) => each.body.base === entry.id)) {
      later.body.base = base;
      this.#keep(later);
    }
    this.entries = this.entries.filter((each) => each !== entry);
    browserStore.remove(`unsent:${entry.id}`);
    changed();
  }

  sendOver(entry, base) {
    entry.body.base = base;
    entry.problem = null;
    this.#keep(entry);
    this.send();
    changed();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      for (let entry; (entry = this.#next()); changed()) await this.#deliver(entry);
      this.error = null;
    } catch (error) {
      this.error = error;
    }
    this.#sending = false;
    changed();
  }

  #next() {
    // A newer version of a label takes the place of one that did not go through.
    for (const entry of this.problems) {
      if (this.entries.some((later) => later.body.base === entry.id)) this.remove(entry);
    }
    return this.entries.find((entry) => !entry.problem);
  }

  async #deliver(entry) {
    const base = Number.isInteger(entry.body.base) ? entry.body.base : null;
    try {
      const { label } = await post(`frames/${entry.frame}/${entry.kind}`, { ...entry.body, base });
      this.onSaved(entry, label);
      this.remove(entry, label);
    } catch (error) {
      if (!FINAL.includes(error.status)) throw error;
      if (entry.kind === "skip") return this.remove(entry);
      entry.problem = { conflict: error.status === 409, message: error.message };
      if (!this.entries.some((later) => later.body.base === entry.id)) this.onProblem(entry);
    }
  }
}

export const outbox = new Outbox();
