// What outlasts a reload. Keys carry the project's identity, so no other project ever reads them.

import { changed } from "../state.js";

export const identity = document.documentElement.dataset.project;
const prefix = `posepick:${identity}:`;

class Store {
  failed = false;
  onWrite = () => {};
  #refused = new Map();
  #lists = new Map();

  constructor(area) {
    this.area = area;
    addEventListener("storage", () => {
      this.#lists.clear();
      changed();
    });
  }

  // Storage may be switched off or full. The page then works from memory, and says so.
  #attempt(work, otherwise) {
    try {
      return work(window[this.area]);
    } catch {
      this.failed = true;
      return otherwise;
    }
  }

  get(key) {
    const text = this.#refused.get(key) ?? this.#attempt((area) => area.getItem(prefix + key), null);
    return JSON.parse(text);
  }

  set(key, value) {
    const text = JSON.stringify(value);
    this.#refused.set(key, text);
    this.#attempt((area) => {
      area.setItem(prefix + key, text);
      this.#refused.delete(key);
    });
    this.#written();
  }

  remove(key) {
    this.#refused.delete(key);
    this.#attempt((area) => area.removeItem(prefix + key));
    this.#written();
  }

  #written() {
    this.#lists.clear();
    this.onWrite();
    changed();
  }

  // Each [key, value] whose key starts so, oldest first, whichever tab wrote it.
  startingWith(start) {
    if (!this.#lists.has(start)) {
      const stored = this.#attempt(Object.keys, []).filter((key) => key.startsWith(prefix));
      const keys = new Set([...stored.map((key) => key.slice(prefix.length)), ...this.#refused.keys()]);
      const found = [...keys].filter((key) => key.startsWith(start)).map((key) => [key, this.get(key)]);
      const byTime = ([, a], [, b]) => (a.time ?? 0) - (b.time ?? 0);
      this.#lists.set(start, found.filter(([, value]) => value).sort(byTime));
    }
    return this.#lists.get(start);
  }
}

export const browserStore = new Store("localStorage");
export const tabStore = new Store("sessionStorage");
