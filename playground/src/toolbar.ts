/** Choosing, opening, downloading and sharing programs, and the theme. */

import { Download, FolderOpen, Link, RotateCcw, SunMoon, WandSparkles } from "lucide";
import { examples, languageOf, languages } from "./content";
import { addFile, discard, LONGEST_FILE, originalAt, ownFiles, routeOfFile, sharedRoute } from "./documents";
import { byId, download, element, notify, setUpButton } from "./dom";
import { remember } from "./storage";
import type { Workbench } from "./workbench";

export class Toolbar {
  private readonly chooser = byId<HTMLSelectElement>("program-chooser");

  constructor(
    private readonly bench: Workbench,
    private readonly go: (route: string) => void,
  ) {
    const picker = byId<HTMLInputElement>("file-picker");
    picker.accept = languages.flatMap(({ suffixes }) => suffixes).join();
    picker.onchange = async () => {
      await this.open(picker.files?.[0]);
      picker.value = "";
    };
    this.chooser.onchange = () => go(this.chooser.value);
    setUpButton("open", FolderOpen, () => picker.click());
    setUpButton("download", Download, () => download(bench.name, [bench.editor.source]));
    setUpButton("share", Link, () => this.share());
    setUpButton("format", WandSparkles, () => bench.editor.format());
    setUpButton("reset", RotateCcw, () => this.reset());
    setUpButton("theme", SunMoon, toggleTheme);
  }

  /** Another program has been opened. */
  opened(): void {
    const { route, name, language } = this.bench;
    const option = (value: string, text: string) => element("option", { value }, text);
    const own = ownFiles().map((file) => option(routeOfFile(file), `${file} · ${languageOf(file).title}`));
    const samples = examples.map((example) => option(`example=${example.name}`, example.title));
    const isListed = [...own, ...samples].some(({ value }) => value === route);
    this.chooser.replaceChildren(
      ...(isListed ? [] : [option(route, name)]),
      element("optgroup", { label: "Your programs" }, ...own),
      element("optgroup", { label: "Examples" }, ...samples),
    );
    this.chooser.value = route;
    byId("format").hidden = !language.hasTools;
    byId("reset").title = byId("reset").ariaLabel = originalAt(route) ? "Start again" : "Close this file";
  }

  private async open(file: File | undefined): Promise<void> {
    if (!file) return;
    if (file.size > LONGEST_FILE) notify(`${file.name} is too large: the playground opens up to 1 MiB.`);
    else this.go(addFile(file.name, await file.text()));
  }

  private reset(): void {
    const { route, name } = this.bench;
    const original = originalAt(route);
    if (original) {
      this.bench.replace(original);
      notify("The program is as it was at first. Undo brings your version back.");
    } else if (confirm(`Close ${name}? Changes that you have not downloaded will be lost.`)) {
      discard(route);
      this.go("");
    }
  }

  private async share(): Promise<void> {
    const link = new URL(`#${sharedRoute(this.bench.program)}`, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      notify("Copied a link that carries this program and its input.");
    } catch {
      prompt("This link carries the program and its input:", link);
    }
  }
}

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  remember("theme", dataset.theme);
}
