// What outlasts a reload. Keys carry the project's identity, so no other project ever reads them.

const prefix = `posepick:${document.documentElement.dataset.project}:`;

class Store {
  failed = false;

  constructor(area) {
    this.area = area;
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
    return this.#attempt((area) => JSON.parse(area.getItem(prefix + key)), null);
  }

  set(key, value) {
    this.#attempt((area) => area.setItem(prefix + key, JSON.stringify(value)));
  }

  remove(key) {
    this.#attempt((area) => area.removeItem(prefix + key));
  }

  startingWith(start) {
    const keys = this.#attempt(Object.keys, []).filter((key) => key.startsWith(prefix + start));
    return keys.map((key) => this.get(key.slice(prefix.length))).filter(Boolean);
  }
}

export const browserStore = new Store("localStorage");
export const tabStore = new Store("sessionStorage");

// Edits not yet accepted. A tab's own come first, so two tabs on one frame each keep theirs.
export const drafts = {
  get: (key) => tabStore.get(`draft:${key}`) ?? browserStore.get(`draft:${key}`),

  set(key, draft) {
    for (const store of [tabStore, browserStore]) store.set(`draft:${key}`, draft);
  },

  remove(key) {
    const [own, common] = [tabStore, browserStore].map((store) => JSON.stringify(store.get(`draft:${key}`)));
    if (own === common) browserStore.remove(`draft:${key}`);
    tabStore.remove(`draft:${key}`);
  },
};
