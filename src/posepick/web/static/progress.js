// Whether to go on, what the loop behind the page is doing, and which labels need a second look.

import { post, token } from "./api.js";
import { counted, dialog, make, openDialog, set, toast } from "./dom.js";
import { toReview } from "./review.js";
import { onChange, state } from "./state.js";
import { sync } from "./sync.js";

const OWN_MODEL = "model";
const figure = (value) => value.toPrecision(2);
const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function verdictOf(status) {
  const { verdict, error, interval, target, audit } = status;
  const basis = `${counted(audit, "audit frame")}`;
  if (error === null || !interval) return `${sentence(verdict)} · ${basis} so far`;
  return `${sentence(verdict)} · error ${figure(error)} (90%: ${interval.map(figure).join(" to ")}), target ${target} · ${basis}`;
}

function activityOf({ loop, model }) {
  if (loop.doing) return `${loop.doing}…`;
  if (loop.can_train === false) return "No retraining: pip install 'posepick[train]'";
  if (loop.kept) return `Keeping the thorough model; ${counted(loop.untrained, "newer label")}`;
  if (model) return `Model trained on ${counted(model.labels, "label")}`;
  return loop.wanted ? `Training starts after ${counted(loop.wanted, "more label")}` : "";
}

async function change(path, body) {
  await post(path, body);
  await sync();
}

export async function useOwnModel() {
  if (!state.project.model) return toast("The project has no model of its own yet.");
  await change("run", { name: OWN_MODEL });
  toast("Pre-labels and picks now come from your model. Progress (G) switches back.");
}

export function showProgress() {
  const { loop, runs, active } = state.project;
  const problem = make("p", { className: "bad", role: "alert" });
  const changing = (path, body) => () =>
    change(path, body()).then(
      () => dialog.close(),
      (error) => (problem.textContent = error.message),
    );
  const target = make("input", {
    type: "number",
    step: "any",
    min: 0,
    value: loop.status?.target ?? "",
    id: "target",
  });
  const setTarget = changing("target", () => ({ value: target.valueAsNumber }));
  target.onkeydown = (event) => event.key === "Enter" && setTarget();
  const run = make(
    "select",
    { id: "run" },
    runs.map(
      (name) =>
        new Option(name === OWN_MODEL ? "this project's own model" : name, name, false, name === active),
    ),
  );
  const row = (text, input, ...rest) =>
    make("p", { className: "row" }, make("label", { htmlFor: input.id }, text), input, rest);
  openDialog(
    "progress",
    loop.status ? sentence(loop.status.verdict) : "Progress",
    make(
      "table",
      {},
      (loop.status?.facts ?? []).map(([name, text]) =>
        make("tr", {}, make("th", {}, name), make("td", {}, text)),
      ),
    ),
    (loop.status?.notes ?? []).map((note) => make("p", { className: "warn" }, note)),
    make(
      "p",
      { className: "faint" },
      "The error is measured on audit frames: random frames that you label from scratch, and that no model trains on. A verdict needs 10 to 20 of them.",
    ),
    row(
      "Target error, as a share of the subject's size",
      target,
      make("button", { onclick: setTarget }, "Set"),
    ),
    runs.length > 1 &&
      row(
        "Pre-labels and picks come from",
        run,
        make("button", { onclick: changing("run", () => ({ name: run.value })) }, "Switch"),
      ),
    loop.kept &&
      make(
        "p",
        {},
        "The model had a thorough training, so it is not retrained here. Run `posepick train --effort thorough` again, or: ",
        make("button", { onclick: changing("retrain", () => ({})) }, "Let quick trainings replace it"),
      ),
    problem,
    make(
      "a",
      { href: `/report?token=${token}`, target: "_blank" },
      "Full report, with the learning curve and each keypoint",
    ),
  );
}

onChange(() => {
  if (!state.project) return;
  const { loop, model, active } = state.project;
  const [verdict, activity] = [loop.status ? verdictOf(loop.status) : "", activityOf(state.project)];
  set("verdict", {
    textContent: verdict,
    title: verdict,
    className: loop.status?.verdict === "target met" ? "good" : "",
  });
  set("loop", { textContent: activity, title: activity });
  set("switch", { hidden: !model || active === OWN_MODEL });
  const doubts = toReview().length;
  set("second", { textContent: `${doubts} to check`, hidden: !doubts });
});
