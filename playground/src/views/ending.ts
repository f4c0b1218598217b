/** How a run has ended: its status, its errors with their call stacks, or its request for input. */

import { counted, element } from "../dom";
import { highlighted } from "../editor/highlight";
import type { Ending, Input, Place, Problem } from "../protocol";
import type { Workbench } from "../workbench";

const MOST_PROBLEMS = 5;
const LONGEST_EXCERPT = 200;

export function endingView(bench: Workbench, ending: Ending, onInput: (input: Input) => void): HTMLElement {
  const note = (text: string) => element("p.ending", { "data-kind": ending.kind }, text);
  switch (ending.kind) {
    case "exit":
      return note(ending.status ? `Finished with status ${ending.status}.` : "Finished.");
    case "cut":
      return note("The program goes on, but the recording ends here.");
    case "stopped":
      return note(ending.problems[0]?.line ? `Stopped at line ${ending.problems[0].line}.` : "Stopped.");
    case "timeout":
      return note("This program takes a while, or never ends. Press Run to give it more time.");
    case "input":
      return prompt(onInput);
    default:
      return problemsView(bench, ending.problems);
  }
}

export function problemsView(bench: Workbench, problems: Problem[]): HTMLElement {
  const hidden = problems.length - MOST_PROBLEMS;
  const shown = problems.slice(0, MOST_PROBLEMS).map((problem) => problemView(bench, problem));
  return element("div.problems", {}, ...shown, hidden > 0 && element("p.ending", {}, counted(hidden, "more error")));
}

function prompt(onInput: (input: Input) => void): HTMLElement {
  const line = element("input", {
    placeholder: "The program waits for a line",
    autocapitalize: "off",
    autocomplete: "off",
    "aria-label": "A line of input",
  });
  const onsubmit = (event: Event) => {
    event.preventDefault();
    onInput({ input: `${line.value}\n`, isLastInput: false });
  };
  const end = () => onInput({ input: line.value, isLastInput: true });
  const send = element("button.primary", {}, "Send");
  return element(
    "form.prompt",
    { onsubmit },
    line,
    send,
    element("button", { type: "button", onclick: end }, "End input"),
  );
}

function problemView(bench: Workbench, problem: Problem): HTMLElement {
  const excerpt = problem.excerpt.trim().slice(0, LONGEST_EXCERPT);
  return element(
    "div.problem",
    {},
    element("p.message", {}, problem.message),
    excerpt &&
      element("p.excerpt", {}, placeView(bench, problem), element("code", {}, highlighted(bench.language, excerpt))),
    problem.hint && element("p.hint", {}, `Help: ${problem.hint}`),
    problem.stack.length > 1 && element("ol.calls", { "aria-label": "Call stack" }, ...callsView(bench, problem.stack)),
  );
}

/** A run of the same call is shown once. */
function callsView(bench: Workbench, stack: Problem["stack"]): HTMLElement[] {
  const runs: { call: Problem["stack"][number]; times: number }[] = [];
  for (const call of stack) {
    const last = runs.at(-1);
    if (last?.call.function === call.function && last.call.line === call.line) last.times++;
    else runs.push({ call, times: 1 });
  }
  return runs.map(({ call, times }, index) => {
    if (!call.file) return element("li", {}, "and more calls");
    const name = element("code", {}, call.function);
    return element(
      "li",
      {},
      index ? "called by " : "in ",
      name,
      ", ",
      placeView(bench, call),
      times > 1 && `, ${times} times`,
    );
  });
}

function placeView(bench: Workbench, { file, line }: Place): HTMLElement {
  if (file !== bench.name) return element("span", {}, `${file}:${line}`);
  return element("button.link", { onclick: () => bench.editor.goTo(line) }, `line ${line}`);
}
