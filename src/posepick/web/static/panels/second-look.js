// Going to the labels that need a second look, and having those checked that no check has seen.

import { post } from "../api.js";
import { counted, toast } from "../dom.js";
import { open } from "../editor/navigation.js";
import { onChange, state } from "../state.js";
import { hear } from "../sync.js";
import { askStanding, standing, toReview } from "./model-status.js";

let awaited = false;

const unchecked = () => `${counted(standing().unchecked, "label")} not checked yet`;

function outcome() {
  const doubts = toReview().length;
  if (doubts) return `${counted(doubts, "label")} to look at again. Shift+L shows the next.`;
  if (standing().unchecked) return `${unchecked()}. Shift+L checks again.`;
  return `No label needs a second look.${standing().audit ? " Audit frames are never checked." : ""}`;
}

async function check() {
  const { obstacle } = await post("review");
  if (obstacle) return toast(`${unchecked()}. ${obstacle}`);
  await hear();
  awaited = true;
  toast(`${unchecked()}. Checking now; you can go on labelling.`);
}

export async function secondLook() {
  if (!toReview().length) await askStanding();
  const doubts = toReview();
  const next = doubts[(doubts.findIndex((doubt) => doubt.id === state.frame?.id) + 1) % doubts.length];
  if (next) return open(next.id);
  return standing().unchecked ? check() : toast(outcome());
}

onChange(() => {
  if (!awaited || state.project.checking) return;
  awaited = false;
  askStanding().then(
    () => toast(outcome()),
    (error) => toast(error.message),
  );
});
