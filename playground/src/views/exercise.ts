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
    const input = sample("With this input", check.input);
    if (ending.kind === "timeout")
      return failure("Your program did not end. Does a loop or a recursion go on for ever?", input);
    if (ending.kind === "error") return failure("Your program failed.", input, problemsView(bench, ending.problems));
    const line = firstDifference(printed, check.output);
    if (line === undefined) continue;
    const expected = sample("It should print", check.output, line);
    if (printed.trim() === "") return failure("Not quite yet. Your program printed nothing.", input, expected);
    const actual = sample("Your program printed", printed.slice(0, MOST_SHOWN), line);
    return failure(`Not quite yet. Look at line ${line + 1} of the output.`, input, expected, actual);
  }
  return undefined;
}

/** A labelled piece of input or output, or nothing if that is empty. `marked` is the index of a line to mark. */
export function sample(label: string, text: string, marked?: number): HTMLElement | false {
  const lines = text.split(/(?<=\n)/).map((line, index) => (index === marked ? element("mark", {}, line) : line));
  return text !== "" && element("div.sample", {}, element("span.caption", {}, label), element("pre", {}, ...lines));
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

/** The index of the first line that differs, if one does. Trailing blanks do not count: a learner cannot see them. */
function firstDifference(printed: string, expected: string): number | undefined {
  const [ours, theirs] = [printed.trimEnd().split("\n"), expected.trimEnd().split("\n")];
  for (let index = 0; index < Math.max(ours.length, theirs.length); index++) {
    if (ours[index]?.trimEnd() !== theirs[index]?.trimEnd()) return index;
  }
  return undefined;
}

function failure(message: string, ...details: (HTMLElement | false)[]): HTMLElement {
  return element("div.verdict.failed", {}, element("strong", {}, message), ...details);
}
