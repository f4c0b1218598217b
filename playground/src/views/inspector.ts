/** The four views beside the editor. Only the one that is shown does any work. */

import { Footprints, Play, Square } from "lucide";
import { byId, setUpButton } from "../dom";
import { recall, remember } from "../storage";
import type { Workbench } from "../workbench";
import { CodeView } from "./code";
import { drawMemory } from "./memory";
import { OutputView } from "./output";
import { Stepper } from "./stepper";

const TABS = ["output", "steps", "memory", "code"] as const;
const PAUSE_IN_TYPING_MS = 60;

type Tab = (typeof TABS)[number];

export class Inspector {
  private readonly output: OutputView;
  private readonly stepper: Stepper;
  private readonly code: CodeView;
  private readonly runsByItself = byId<HTMLInputElement>("auto-run");
  private readonly busy = new Set<OutputView | Stepper>();
  private tab: Tab = "output";
  private hasRun = false; // Since the last edit.
  private timer = 0;

  constructor(private readonly bench: Workbench) {
    this.output = new OutputView(bench, (isBusy) => this.setBusy(this.output, isBusy));
    this.stepper = new Stepper(bench, (isBusy) => this.setBusy(this.stepper, isBusy));
    this.code = new CodeView(bench);
    bench.editor.onCursor = () => this.code.followCursor();
    bench.onEdit = () => this.edited();

    setUpButton("run", Play, () => this.run());
    setUpButton("step", Footprints, () => this.step());
    setUpButton("stop", Square, () => this.stop());
    for (const tab of TABS) byId(`${tab}-tab`).onclick = () => this.select(tab);
    byId("tabs").onkeydown = (event) => this.pressOnTabs(event);
    this.runsByItself.checked = recall("auto-run") !== false;
    this.runsByItself.onchange = () => {
      remember("auto-run", this.runsByItself.checked);
      this.refresh();
    };
  }

  /** Another program has been opened. */
  opened(): void {
    const { canStep } = this.bench.language;
    byId("step").hidden = byId("steps-tab").hidden = !canStep;
    byId("output").replaceChildren();
    this.cancel(false);
    this.select(this.tab === "steps" && !canStep ? "output" : this.tab);
  }

  run(): void {
    clearTimeout(this.timer);
    this.hasRun = true;
    this.select("output");
    this.output.start(true);
    byId("inspector").scrollIntoView({ block: "nearest" });
  }

  step(): void {
    if (!this.bench.language.canStep) return;
    this.select("steps");
    byId("timeline").focus();
  }

  stop(): void {
    for (const view of [...this.busy]) view.stop();
  }

  /** Frees the worker for another run, after which this program's cannot go on. */
  releaseRun(): void {
    clearTimeout(this.timer);
    this.output.cancel();
    this.hasRun = false;
  }

  /** Brings the view that is shown up to date. */
  refresh(): void {
    clearTimeout(this.timer);
    if (this.isStepping) {
      this.stepper.show();
    } else if (this.tab === "code") {
      this.code.show();
    } else if (this.tab === "memory") {
      this.showFinalMemory();
    } else if (!this.hasRun && this.runsByItself.checked) {
      this.hasRun = true;
      this.output.start(false);
    }
  }

  private get isStepping(): boolean {
    return this.tab === "steps" || (this.tab === "memory" && this.bench.language.canStep);
  }

  private select(chosen: Tab): void {
    if (chosen !== "output" && this.busy.has(this.output)) this.releaseRun(); // The worker does one thing at a time.
    this.tab = chosen;
    for (const tab of TABS) {
      byId(`${tab}-tab`).ariaSelected = String(tab === chosen);
      byId(`${tab}-tab`).tabIndex = tab === chosen ? 0 : -1;
      byId(`${tab}-panel`).hidden = tab !== chosen;
    }
    if (!this.isStepping && this.busy.has(this.stepper)) this.stepper.cancel(true);
    byId("stepper").hidden = byId("step-console").hidden = !this.isStepping;
    byId("auto-run-label").hidden = chosen !== "output";
    this.bench.editor.mark({});
    this.refresh();
  }

  private edited(): void {
    this.cancel(true);
    this.bench.editor.mark({});
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.refresh(), PAUSE_IN_TYPING_MS);
  }

  private cancel(keepsPosition: boolean): void {
    this.releaseRun();
    this.stepper.cancel(keepsPosition);
  }

  /** A program that cannot be stepped through shows its memory as its run has left it. */
  private async showFinalMemory(): Promise<void> {
    if (!this.hasRun) {
      this.hasRun = true;
      await this.output.start(false);
    }
    const memory = await this.bench.python.ask("memory", {}).catch(() => null);
    if (!this.isStepping) drawMemory(memory);
  }

  private setBusy(view: OutputView | Stepper, isBusy: boolean): void {
    if (isBusy) this.busy.add(view);
    else this.busy.delete(view);
    byId("stop").ariaDisabled = String(this.busy.size === 0); // Unlike `disabled`, this leaves it the focus.
  }

  private pressOnTabs({ key }: KeyboardEvent): void {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const shown = TABS.filter((tab) => !byId(`${tab}-tab`).hidden);
    const next = direction && shown.at((shown.indexOf(this.tab) + direction) % shown.length);
    if (!next) return;
    this.select(next);
    byId(`${next}-tab`).focus();
  }
}
