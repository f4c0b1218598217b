/** Shows the program's CMS. The cursor's line lights up its instructions, and pointing at those lights up the line. */

import { languageOf } from "../content";
import { byId, element } from "../dom";
import { highlighted } from "../editor/highlight";
import type { CodeBlock } from "../protocol";
import { Latest } from "../python";
import { crashed, type Workbench } from "../workbench";
import { endingView, problemsView } from "./ending";

const CMS = languageOf(".cms");

export class CodeView {
  private readonly latest = new Latest();
  private readonly panel = byId("code-panel");

  constructor(private readonly bench: Workbench) {}

  async show(): Promise<void> {
    const { bench, panel } = this;
    const signal = this.latest.restart();
    const answer = await bench.python.ask("code", bench.editor.text, { signal }).catch(crashed);
    if (signal.aborted) return;
    if ("kind" in answer) panel.replaceChildren(endingView(bench, answer, () => {}));
    else if (answer.problems.length) panel.replaceChildren(problemsView(bench, answer.problems));
    else panel.replaceChildren(element("div.listing", {}, ...answer.blocks.map((block) => this.blockView(block))));
    this.followCursor();
  }

  followCursor(): void {
    if (this.panel.hidden) return;
    const first = this.link(this.bench.editor.cursorLine);
    const top = (first?.offsetTop ?? this.panel.scrollTop) - this.panel.scrollTop;
    if (top < 0 || top > this.panel.clientHeight - 60) this.panel.scrollBy(0, top - this.panel.clientHeight / 3);
  }

  private blockView({ line, text }: CodeBlock): HTMLElement {
    const code = element("pre", {}, highlighted(CMS, text));
    const block = element(
      "div.block",
      { "data-line": String(line) },
      element("span.number", {}, line > 0 && String(line)),
      code,
    );
    if (line) block.onpointerenter = block.onclick = () => this.link(line);
    return block;
  }

  /** Lights up a line and its blocks, and returns the first of those. */
  private link(line: number): HTMLElement | undefined {
    const blocks = [...this.panel.querySelectorAll<HTMLElement>(`[data-line="${line}"]`)];
    for (const block of this.panel.querySelectorAll(".linked")) block.classList.remove("linked");
    for (const block of blocks) block.classList.add("linked");
    this.bench.editor.mark({ linked: blocks.length ? line : 0 }, line);
    return blocks[0];
  }
}
