/** What a run has printed. Only its end is on the page, so a program that prints without end cannot slow that. */

import { download, element } from "../dom";

const MOST_CHARACTERS = 60_000;
const MOST_PIECES = 500;

type Kind = "printed" | "printed-error" | "typed";

export class Transcript {
  private pieces: { kind: Kind; text: string }[] = [];
  private length = 0;
  private isCut = false;
  private isDrawDue = false;
  private readonly bytes: Uint8Array<ArrayBuffer>[] = []; // All of the standard output.
  private readonly decoders = { printed: new TextDecoder(), "printed-error": new TextDecoder() };

  /** `signal` aborts when another run has taken the target over. */
  constructor(
    private readonly target: HTMLElement,
    private readonly signal: AbortSignal,
  ) {}

  print(bytes: Uint8Array<ArrayBuffer>, isError: boolean): void {
    const kind = isError ? "printed-error" : "printed";
    if (!isError) this.bytes.push(bytes);
    this.add(kind, this.decoders[kind].decode(bytes, { stream: true }));
  }

  echo(text: string): void {
    this.add("typed", text);
  }

  draw(): void {
    this.isDrawDue = false;
    if (this.signal.aborted) return;
    const onclick = () => download("output.txt", this.bytes);
    const spans = this.pieces.map(({ kind, text }) => element("span", { className: kind }, text));
    this.target.replaceChildren(...spans);
    if (this.isCut)
      this.target.append(element("button.link.cut", { onclick }, "Only the last part is shown. Download all of it."));
    this.target.parentElement?.scrollTo(0, this.target.scrollHeight);
  }

  private add(kind: Kind, text: string): void {
    const last = this.pieces.at(-1);
    if (last?.kind === kind) last.text += text;
    else this.pieces.push({ kind, text });
    this.length += text.length;
    this.trim();
    if (!this.isDrawDue) requestAnimationFrame(() => this.isDrawDue && this.draw());
    this.isDrawDue = true;
  }

  private trim(): void {
    for (let [first] = this.pieces; first; [first] = this.pieces) {
      const excess = this.pieces.length > MOST_PIECES ? first.text.length : this.length - MOST_CHARACTERS;
      if (excess <= 0) return;
      this.isCut = true;
      this.length -= Math.min(excess, first.text.length);
      first.text = first.text.slice(excess);
      if (!first.text) this.pieces.shift();
    }
  }
}
