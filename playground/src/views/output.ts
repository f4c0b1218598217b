/** Runs the program, and shows what it prints. */

import { byId, element } from "../dom";
import type { Ending, Input } from "../protocol";
import { type Extras, Latest } from "../python";
import { crashed, type Workbench } from "../workbench";
import { endingView } from "./ending";
import { Transcript } from "./transcript";

/** A run that the user has not asked for must not keep the editor's tools waiting. */
const UNASKED_RUN_SECONDS = 3;
const STOPPED: Ending = { kind: "stopped", problems: [] };

export class OutputView {
  private readonly run = new Latest(); // Aborted by the next run.
  private readonly attempt = new Latest(); // Aborted by Stop too.
  private readonly panel = byId("output-panel");
  private transcript = new Transcript(byId("output"), this.run.signal);
  private isAsked = false;

  constructor(
    private readonly bench: Workbench,
    private readonly onBusy: (isBusy: boolean) => void,
  ) {}

  /** The output of the run before stays until this one has its own, so that typing does not make it flicker. */
  start(isAsked: boolean): Promise<void> {
    this.isAsked = isAsked;
    this.transcript = new Transcript(byId("output"), this.run.restart());
    if (isAsked) this.transcript.draw();
    const request = this.bench.launch(isAsked ? undefined : UNASKED_RUN_SECONDS);
    return this.follow((extras) => this.bench.python.ask("run", request, extras));
  }

  /** It shows at once, whatever the worker is doing. */
  stop(): void {
    this.attempt.restart();
    this.end(STOPPED);
  }

  /** Gives up a run, or its request for input, that no longer fits the program. */
  cancel(): void {
    this.run.restart();
    this.attempt.restart();
    byId("ending").replaceChildren();
    this.panel.dataset.state = "stale";
    this.onBusy(false);
  }

  private resume(input: Input): void {
    this.isAsked = true;
    this.transcript.echo(input.input);
    this.follow((extras) => this.bench.python.ask("resume", input, extras));
  }

  private async follow(ask: (extras: Extras) => Promise<Ending>): Promise<void> {
    const { transcript, run } = this;
    const [wanted, signal] = [run.signal, this.attempt.restart()];
    const onOutput = (bytes: Uint8Array<ArrayBuffer>, isError: boolean) => transcript.print(bytes, isError);
    byId("ending").replaceChildren(element("p.ending.waiting", {}, "Running…"));
    this.panel.dataset.state = "running";
    this.onBusy(true);
    const ending = await ask({ signal, onOutput }).catch((error) => (signal.aborted ? STOPPED : crashed(error)));
    if (!wanted.aborted && (!signal.aborted || ending.kind === "stopped")) this.end(ending);
  }

  private end(ending: Ending): void {
    const view = endingView(this.bench, ending, (input) => this.resume(input));
    this.transcript.draw();
    byId("ending").replaceChildren(view);
    this.panel.dataset.state = ending.kind;
    this.onBusy(false);
    if (this.panel.hidden) return;
    this.panel.scrollTo(0, ending.kind === "invalid" ? 0 : this.panel.scrollHeight);
    this.bench.editor.mark({ error: this.bench.errorLine(ending) }, this.bench.errorLine(ending));
    if (this.isAsked) view.querySelector("input")?.focus();
  }
}
