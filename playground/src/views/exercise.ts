/** Checks the program in the editor against an exercise. */

import type { Check, Exercise } from "../content";
import { element } from "../dom";
import type { Ending } from "../protocol";
import { crashed, type Workbench } from "../workbench";
import { problemsView } from "./ending";

const CHECK_SECONDS = 2;
const MOST_CHARACTERS = 1 << 16;
const MOST_SHOWN = 2000;

/** What is wrong, for the first check that fails. Without one, the exercise is solved. */
export async function firstFailure(bench: Workbench, exercise: Exercise): Promise<HTMLElement | undefined> {
  for (const check of exercise.checks) {
    const { ending, printed } = await run(bench, check);
    if (ending.kind === "invalid") return failure("Your program has an error.", problemsView(bench, ending.problems));
    if (ending.kind === "timeout") return failure("Your program did not end. Does a loop go on for ever?");
    const input = sample("With this input", check.input);
    if (ending.kind === "error") return failure("Your program failed.", input, problemsView(bench, ending.problems));
    if (withoutTrailingBlanks(printed) !== withoutTrailingBlanks(check.output)) {
      const actual = sample("Your program printed", printed.slice(0, MOST_SHOWN) || "(nothing)");
      return failure("Not quite yet.", input, sample("It should print", check.output), actual);
    }
  }
  return undefined;
}

/** A labelled piece of input or output, or nothing if that is empty. */
export function sample(label: string, text: string): HTMLElement | false {
  return text !== "" && element("div.sample", {}, element("span.caption", {}, label), element("pre", {}, text));
}

async function run(bench: Workbench, { input }: Check): Promise<{ ending: Ending; printed: string }> {
  const decoder = new TextDecoder();
  let printed = "";
  const onOutput = (bytes: Uint8Array, isError: boolean) => {
    if (!isError && printed.length < MOST_CHARACTERS) printed += decoder.decode(bytes, { stream: true });
  };
  const request = { ...bench.launch(CHECK_SECONDS), input, isLastInput: true };
  const ending = await bench.python.ask("run", request, { onOutput }).catch(crashed);
  return { ending, printed };
}

/** A learner cannot see them. */
function withoutTrailingBlanks(text: string): string {
  const lines = text.trimEnd().split("\n");
  return lines.map((line) => line.trimEnd()).join("\n");
}

function failure(message: string, ...details: (HTMLElement | false)[]): HTMLElement {
  return element("div.verdict.failed", {}, element("strong", {}, message), ...details);
}
