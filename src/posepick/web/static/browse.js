// Going back to labelled frames.

import { get } from "./api.js";
import { dialog, make, openDialog, toast } from "./dom.js";
import { toReview } from "./review.js";
import { open } from "./session.js";
import { state } from "./state.js";

function link(id, title, note) {
  const onclick = () => {
    dialog.close();
    open(id).catch((error) => toast(error.message));
  };
  return make("button", { onclick }, make("span", {}, title), make("span", { className: "faint" }, note));
}

async function page(skip) {
  const { frames, more } = await get(`done?skip=${skip}`);
  const links = frames.map((f) =>
    link(f.id, f.title, [f.audit && "audit", f.state].filter(Boolean).join(" · ")),
  );
  const onclick = async ({ target }) => {
    const further = await page(skip + frames.length);
    target.replaceWith(...further);
    further[0]?.focus();
  };
  return more ? [...links, make("button", { onclick }, "More…")] : links;
}

export async function browse() {
  const doubtful = toReview().map((doubt) => link(doubt.id, doubt.title, `second look: ${doubt.reason}`));
  const list = make("div", { className: "frames" }, doubtful, await page(0));
  list.onkeydown = (event) => {
    const { nextElementSibling, previousElementSibling } = event.target;
    const to = { ArrowDown: nextElementSibling, ArrowUp: previousElementSibling }[event.key];
    if (to) event.preventDefault();
    to?.focus();
  };
  openDialog("browse", "Labelled frames, latest first", list.firstChild ? list : make("p", {}, "None yet."));
  list.firstChild?.focus();
}

export function secondLook() {
  const doubts = toReview();
  const next = doubts[(doubts.findIndex((doubt) => doubt.id === state.frame?.id) + 1) % doubts.length];
  return next ? open(next.id) : toast("No label needs a second look.");
}
