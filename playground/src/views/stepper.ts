/** Records the program, and moves along the recording by the timeline, its buttons and their keys. */

import { ArrowUpFromDot, ChevronLeft, ChevronRight, ChevronsLeft, ChevronsRight, RedoDot } from "lucide";
import { byId, element, setUpButton } from "../dom";
import type { Ending, Input, Move, Recorded, Step, Unfolded } from "../protocol";
import { Latest } from "../python";
import { crashed, type Workbench } from "../workbench";
import { endingView } from "./ending";
import { drawMemory } from "./memory";
import { Picture } from "./picture";

const UNFOLDED_AT_ONCE = 48;

export class Stepper {
  private readonly recording = new Latest();
  private readonly slider = byId<HTMLInputElement>("timeline");
  private readonly picture = new Picture((id) => this.unfold(id));
  private readonly keys = new Map<string, () => void>();
  private ending?: Ending;
  private step?: Step; // The one that is shown, if the recording fits the program.
  private unfolded: Unfolded = {};
  private wanted = 1; // The position that the user has last asked for.
  private isSeeking = false;

  constructor(
    private readonly bench: Workbench,
    private readonly onBusy: (isBusy: boolean) => void,
  ) {
    const controls = [
      ["step-reverse", ChevronsLeft, "PageUp", () => this.move("backward")],
      ["step-back", ChevronLeft, "ArrowLeft", () => this.seek(this.wanted - 1)],
      ["step-in", ChevronRight, "ArrowRight", () => this.seek(this.wanted + 1)],
      ["step-over", RedoDot, "ArrowDown", () => this.move("over")],
      ["step-out", ArrowUpFromDot, "ArrowUp", () => this.move("out")],
      ["step-continue", ChevronsRight, "PageDown", () => this.move("forward")],
    ] as const;
    for (const [id, shape, key, action] of controls) {
      setUpButton(id, shape, action);
      this.keys.set(key, action);
    }
    this.keys.set("Home", () => this.seek(1)).set("End", () => this.seek(Number.POSITIVE_INFINITY));
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    byId("stepper").onkeydown = (event) => this.press(event);
    document.fonts.addEventListener("loadingdone", () => this.redraw());
  }

  /** Shows the recording, and makes one first if there is none. */
  show(): void {
    if (this.step) this.redraw();
    else this.record((signal) => this.bench.python.ask("record", this.bench.launch(), { signal }));
  }

  /** Drops a recording that no longer fits the program. The next one starts at the same position, or else the first. */
  cancel(keepsPosition: boolean): void {
    this.recording.restart();
    this.step = undefined;
    this.unfolded = {};
    if (!keepsPosition) this.wanted = 1;
    this.onBusy(false);
  }

  stop(): void {
    this.cancel(true);
    this.showWithoutRecording({ kind: "stopped", problems: [] });
  }

  private async record(ask: (signal: AbortSignal) => Promise<Recorded>): Promise<void> {
    const signal = this.recording.restart();
    this.step = undefined;
    byId("position").textContent = "Recording…";
    this.onBusy(true);
    const { isRecorded, ending } = await ask(signal).catch((error) => ({ isRecorded: false, ending: crashed(error) }));
    if (signal.aborted) return;
    this.onBusy(false);
    this.ending = ending;
    this.picture.reset();
    if (isRecorded) await this.fetchWanted();
    else this.showWithoutRecording(ending);
  }

  private press(event: KeyboardEvent): void {
    const action = this.keys.get(event.key);
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  private unfold(id: string): void {
    this.unfolded[id] = (this.unfolded[id] ?? 0) + UNFOLDED_AT_ONCE;
    this.slider.focus(); // The button that had the focus is about to be replaced.
    this.seek(this.wanted);
  }

  /** While one step is being fetched, only the last that is asked for is remembered. */
  private seek(position: number): void {
    if (!this.step) return;
    this.wanted = Math.max(1, Math.min(position, this.step.lastPosition));
    if (!this.isSeeking) this.fetchWanted();
  }

  private move(how: Move): void {
    if (!this.step || this.isSeeking) return;
    const request = { how, breakpoints: this.bench.editor.breakpoints, unfolded: this.unfolded };
    this.fetch((signal) => this.bench.python.ask("move", request, { signal }));
  }

  private fetchWanted(): Promise<void> {
    const request = { position: this.wanted, unfolded: this.unfolded };
    return this.fetch((signal) => this.bench.python.ask("seek", request, { signal }));
  }

  private async fetch(ask: (signal: AbortSignal) => Promise<Step>): Promise<void> {
    const { signal } = this.recording;
    const asked = this.wanted;
    this.isSeeking = true;
    const answer = await ask(signal).catch(crashed);
    this.isSeeking = false;
    if (signal.aborted) return;
    if ("kind" in answer) {
      this.cancel(true);
      this.showWithoutRecording(answer);
      return;
    }
    this.step = answer;
    if (this.wanted === asked) this.wanted = answer.position;
    else this.fetchWanted();
    this.redraw();
  }

  private redraw(): void {
    const { step, ending } = this;
    if (!step || byId("stepper").hidden) return;
    const isAtEnd = step.position === step.lastPosition;
    const steps = (step.lastPosition - Number(step.isComplete)).toLocaleString("en");
    const label =
      isAtEnd && step.isComplete ? `After step ${steps}` : `Step ${step.position.toLocaleString("en")} of ${steps}`;
    byId("inspector").dataset.recording = "ready";
    byId("position").textContent = label;
    this.slider.max = String(step.lastPosition);
    this.slider.value = String(this.wanted);
    this.slider.ariaValueText = `${label}, line ${step.line}`;

    const error = isAtEnd ? this.bench.errorLine(ending) : 0;
    this.bench.editor.mark(error ? { error } : { previous: step.previousLine, next: step.line }, step.line);
    this.showConsole(step.output, isAtEnd ? ending : undefined);
    if (byId("memory-panel").hidden) this.picture.draw(step);
    else drawMemory(step.memory);
  }

  private showWithoutRecording(ending: Ending): void {
    byId("inspector").dataset.recording = "none";
    byId("position").textContent = "";
    this.bench.editor.mark({});
    drawMemory(null);
    this.showConsole("", ending);
  }

  private showConsole(output: string, ending: Ending | undefined): void {
    const giveInput = (input: Input) => {
      this.slider.focus();
      this.record((signal) => this.bench.python.ask("resumeRecording", input, { signal }));
    };
    const target = byId("step-console");
    target.replaceChildren(element("pre", {}, output), ending ? endingView(this.bench, ending, giveInput) : "");
    target.scrollTo(0, ending?.kind === "invalid" ? 0 : target.scrollHeight);
  }
}
