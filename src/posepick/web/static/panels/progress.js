// Whether to go on, what the loop behind the page is doing, and which labels need a second look.

import { post, token } from "../api.js";
import { byId, counted, dialog, isOpen, make, onEnter, openDialog, set, toast, update } from "../dom.js";
import { changed, onChange, state } from "../state.js";
import { sync } from "../sync.js";
import { toReview } from "./doubted-labels.js";
import { askStanding, isOutdated, standing } from "./model-status.js";

const OWN_MODEL = "model";
const figure = (value) => value.toPrecision(2);
const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function verdictOf(status) {
  const { verdict, error, interval, target, audit } = status;
  const basis = `${counted(audit, "audit frame")}`;
  if (error === null || !interval) return `${sentence(verdict)} · ${basis} so far`;
  return `${sentence(verdict)} · error ${figure(error)} (90%: ${interval.map(figure).join(" to ")}), target ${target} · ${basis}`;
}

function activityOf({ loop, model, checking }) {
  if (loop.doing) return `${loop.doing}…`;
  if (checking) return "Waiting to check the labels…";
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

let shownAt = null; // the project's revision when the dialog last asked for its figures
let unanswered = 0;

// Which model the figures are of, unless that is the newest and it has learnt from every label.
function ageOf(status, { loop, model, active }) {
  if (!status || unanswered || isOutdated()) return "Bringing these figures up to date…";
  if (active !== OWN_MODEL || !status.run) return null;
  const these = `These figures are of ${status.run}.`;
  if (!status.run.split(", ").includes(model.name))
    return `${these} The newer ${model.name} is not graded yet.`;
  if (loop.doing === "Training") return `${these} A newer model is being trained.`;
  return model.untrained
    ? `${these} It has not learnt from ${counted(model.untrained, "newer label")}.`
    : null;
}

function paintProgress({ project } = state) {
  if (shownAt !== project.revision && !unanswered) {
    shownAt = project.revision;
    unanswered++;
    askStanding()
      .catch((error) => isOpen("progress") && set("problem", { textContent: error.message }))
      .finally(() => (unanswered--, changed()));
  }
  const status = standing();
  const age = ageOf(status, project);
  const fact = ([name, text]) => make("tr", {}, make("th", {}, name), make("td", {}, text));
  update("figures", [status, age], () => [
    status && make("h3", {}, sentence(status.verdict)),
    make("p", { id: "age", className: "warn" }, age),
    make("table", {}, status?.facts.map(fact)),
    status?.notes.map((note) => make("p", { className: "warn" }, note)),
  ]);
  // Until the user types in it, the field follows the project, so that Enter never writes an old target.
  const target = byId("target");
  if (target.defaultValue !== String(project.target)) target.defaultValue = project.target;
}

export function showProgress() {
  const { loop, runs, active } = state.project;
  const problem = make("p", { id: "problem", className: "bad", role: "alert" });
  const changing = (path, body) => () =>
    change(path, body()).then(
      () => dialog.close(),
      (error) => (problem.textContent = error.message),
    );
  const target = make("input", { id: "target", inputMode: "decimal", autocomplete: "off" });
  const setTarget = () => {
    const value = Number(target.value.replace(",", ".").trim() || NaN);
    if (target.value === target.defaultValue) dialog.close();
    else if (Number.isFinite(value)) changing("target", () => ({ value }))();
    else problem.textContent = "Type a number, such as 0.05.";
  };
  onEnter(target, setTarget);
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
    "Progress",
    make("div", { id: "figures" }),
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
  shownAt = null;
  paintProgress();
}

onChange(() => {
  if (!state.project) return;
  if (isOpen("progress")) paintProgress();
  const { model, active } = state.project;
  const [status, activity] = [standing(), activityOf(state.project)];
  const verdict = status ? `${isOutdated() ? "Out of date: " : ""}${verdictOf(status)}` : "";
  const met = status?.verdict === "target met" && !isOutdated();
  set("verdict", { textContent: verdict, title: verdict, className: met ? "good" : "" });
  set("loop", { textContent: activity, title: activity });
  set("switch", { hidden: !model || active === OWN_MODEL });
  const doubts = toReview().length;
  set("second", { textContent: `${doubts} to check`, hidden: !doubts });
});
