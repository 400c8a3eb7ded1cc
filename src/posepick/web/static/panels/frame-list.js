// Going back to drafts and labelled frames.

import { get } from "../api.js";
import { choice, make, openDialog, toast } from "../dom.js";
import { open } from "../editor/navigation.js";
import { allDrafts, dropDraft } from "../saving/drafts.js";
import { toReview } from "./model-status.js";

async function openDraft(draft) {
  const { id } = await get(`find?key=${encodeURIComponent(draft.key)}`).catch((error) => {
    if (error.status === 404) return { id: null };
    return draft.frame ? { id: draft.frame } : Promise.reject(error);
  });
  if (id !== null) return open(id, { draft });
  dropDraft(draft);
  toast("The project no longer holds the frame of that draft.");
}

function link(go, title, note) {
  return choice(go, make("span", {}, title), make("span", { className: "faint" }, note));
}

async function page(skip) {
  const { frames, more } = await get(`done?skip=${skip}`);
  const links = frames.map((f) => link(() => open(f.id), f.title, f.audit ? `audit · ${f.state}` : f.state));
  const onclick = async ({ target }) => {
    const further = await page(skip + frames.length);
    target.replaceWith(...further);
    further[0]?.focus();
  };
  return more ? [...links, make("button", { onclick }, "More…")] : links;
}

export async function browse() {
  const drafts = allDrafts()
    .toReversed()
    .map((draft) => link(() => openDraft(draft), draft.title ?? draft.key, "draft"));
  const doubtful = toReview().map((doubt) =>
    link(() => open(doubt.id), doubt.title, `second look: ${doubt.reason}`),
  );
  const done = await page(0).catch((error) => (drafts.length ? [] : Promise.reject(error)));
  const list = make("div", { className: "frames" }, drafts, doubtful, done);
  list.onkeydown = (event) => {
    const { nextElementSibling, previousElementSibling } = event.target;
    const to = { ArrowDown: nextElementSibling, ArrowUp: previousElementSibling }[event.key];
    if (to) event.preventDefault();
    to?.focus();
  };
  openDialog(
    "browse",
    drafts.length ? "Drafts and labelled frames" : "Labelled frames, latest first",
    drafts.length && make("p", { className: "faint" }, "Open a draft, and accept it (Space) or drop it (R)."),
    list.firstChild ? list : make("p", {}, "None yet."),
  );
  list.firstChild?.focus();
}
