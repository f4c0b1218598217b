/** What every view works on: the open program, its editor, and Python. */

import { type Language, languageOf } from "./content";
import { filesBeside, keep, lessonAt, type Program, programAt } from "./documents";
import { byId } from "./dom";
import { Editor } from "./editor/editor";
import type { Ending, Launch } from "./protocol";
import type { Python } from "./python";

export class Workbench {
  /** Is called after the text, the input or the size of the memory has changed. */
  onEdit = () => {};
  route = "";
  name = "";
  readonly editor: Editor;
  private readonly input = byId<HTMLTextAreaElement>("input");
  private readonly memory = byId<HTMLSelectElement>("memory-size");
  private lastKept = ""; // The open program in JSON, as this tab last read or wrote it.

  constructor(readonly python: Python) {
    const edited = () => {
      keep(this.route, this.program);
      this.lastKept = JSON.stringify(this.program);
      this.onEdit();
    };
    this.editor = new Editor(byId("editor"), python);
    this.editor.onChange = edited;
    this.input.oninput = edited;
    this.memory.onchange = edited;
    addEventListener("storage", () => this.followOtherTabs());
    addEventListener("pageshow", () => this.followOtherTabs());
  }

  open(route: string, program: Program): void {
    this.route = route;
    this.name = program.name;
    this.lastKept = JSON.stringify(program);
    this.editor.open({ name: program.name, source: program.source, files: filesBeside(route) });
    this.showSettings(program);
    byId<HTMLDetailsElement>("input-box").open = program.input !== "";
  }

  /** Changes the open program, as an edit that can be undone. */
  replace(program: Program): void {
    this.showSettings(program);
    this.editor.source = program.source;
  }

  get language(): Language {
    return languageOf(this.name);
  }

  get program(): Program {
    return { name: this.name, source: this.editor.source, input: this.input.value, memory: Number(this.memory.value) };
  }

  /**
   * The request to run or record the program. The input box holds whole lines, and more may be asked for.
   * In a lesson, a box that is not empty is all of the input, so that a run does what the exercise's check does.
   */
  launch(timeout?: number): Launch {
    const { input, memory } = this.program;
    const lines = input === "" || input.endsWith("\n") ? input : `${input}\n`;
    const isLastInput = input !== "" && lessonAt(this.route) !== undefined;
    return { ...this.editor.text, input: lines, isLastInput, options: { mem_size: memory, timeout } };
  }

  /** The line of the open program at which a run has failed, or 0. */
  errorLine(ending: Ending | undefined): number {
    const problem = ending?.kind === "error" ? ending.problems[0] : undefined;
    return problem?.file === this.name ? problem.line : 0;
  }

  /** Shows what another tab has made of the open program. The next edit here would otherwise overwrite that. */
  private followOtherTabs(): void {
    const kept = programAt(this.route);
    if (!kept || JSON.stringify(kept) === this.lastKept) return;
    this.open(this.route, kept);
    this.onEdit();
  }

  private showSettings({ input, memory }: Program): void {
    this.input.value = input;
    this.memory.value = String(memory);
  }
}

/** The ending of a request that the worker did not survive. */
export function crashed(error: unknown): Ending {
  const message = "The playground could not finish this program, and has started its compiler again.";
  const cause = error instanceof Error ? error.message : null;
  const hint = cause?.includes("call stack") ? "an expression is too long, or nests too deeply, for a browser" : cause;
  return { kind: "error", problems: [{ file: "", line: 0, message, hint, excerpt: "", stack: [] }] };
}
