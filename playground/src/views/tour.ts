/** The tour: a lesson's text and examples, and its exercise. */

import { Check, ChevronLeft, ChevronRight } from "lucide";
import { type Exercise, type Lesson, type LessonPart, languages, lessons } from "../content";
import { byId, element, icon, setUpButton } from "../dom";
import { highlighted } from "../editor/highlight";
import { recall, remember } from "../storage";
import type { Workbench } from "../workbench";
import { firstFailure, sample } from "./exercise";
import type { Inspector } from "./inspector";

export function routeOfLesson({ slug }: Lesson): string {
  return `lesson=${slug}`;
}

export class Tour {
  private readonly chooser = byId<HTMLSelectElement>("lesson-chooser");
  private lesson?: Lesson;

  constructor(
    private readonly bench: Workbench,
    private readonly inspector: Inspector,
    private readonly go: (route: string) => void,
  ) {
    setUpButton("lesson-before", ChevronLeft, () => this.turn(-1));
    setUpButton("lesson-after", ChevronRight, () => this.turn(1));
    this.chooser.onchange = () => go(this.chooser.value);
  }

  /** Without a lesson, the tour is hidden. */
  show(lesson: Lesson | undefined): void {
    byId("tour").hidden = !lesson;
    if (lesson && lesson !== this.lesson) {
      const exercise = lesson.exercise ? this.exerciseView(lesson, lesson.exercise) : "";
      const parts = lesson.parts.map((part, index) => partView(part, `${routeOfLesson(lesson)}&part=${index}`));
      byId("lesson").replaceChildren(element("h1", {}, lesson.title), ...parts, exercise);
      byId("lesson").scrollTo(0, 0);
      window.scrollTo(0, 0);
    }
    this.lesson = lesson;
    this.showProgress();
    for (const link of byId("lesson").querySelectorAll<HTMLAnchorElement>("a.open")) {
      link.hidden = link.hash === `#${this.bench.route}`;
    }
  }

  private showProgress(): void {
    const options = lessons.map((lesson, index) => {
      const text = `${index + 1}. ${lesson.title}${isSolved(lesson) ? " ✓" : ""}`;
      return element("option", { value: routeOfLesson(lesson), selected: lesson === this.lesson }, text);
    });
    this.chooser.replaceChildren(...options);
    byId("lesson-before").ariaDisabled = String(!this.neighbour(-1));
    byId("lesson-after").ariaDisabled = String(!this.neighbour(1));
    byId("tour").style.setProperty("--solved", String(lessons.filter(isSolved).length / lessons.length));
  }

  private neighbour(direction: number): Lesson | undefined {
    return this.lesson && lessons[lessons.indexOf(this.lesson) + direction];
  }

  private turn(direction: number): void {
    const lesson = this.neighbour(direction);
    if (lesson) this.go(routeOfLesson(lesson));
  }

  private exerciseView(lesson: Lesson, exercise: Exercise): HTMLElement {
    const verdict = element("div", { id: "verdict", role: "status" });
    const onclick = () => this.check(lesson, exercise, verdict);
    const [first] = exercise.checks;
    return element(
      "section.exercise",
      {},
      element("h2", {}, "Exercise"),
      ...exercise.parts.map((part) => partView(part)),
      first &&
        element("div.example", {}, sample("With this input", first.input), sample("It should print", first.output)),
      element(
        "div.actions",
        {},
        element("button.primary", { id: "check", onclick }, icon(Check), "Check my program"),
        element("a.open", { href: `#${routeOfLesson(lesson)}`, onclick: showProgram }, "Back to my program"),
      ),
      verdict,
      element(
        "details",
        {},
        element("summary", {}, "Show a solution"),
        element("div.example", {}, codeView(exercise.solution)),
      ),
    );
  }

  private async check(lesson: Lesson, exercise: Exercise, verdict: HTMLElement): Promise<void> {
    if (this.bench.route !== routeOfLesson(lesson)) this.go(routeOfLesson(lesson));
    verdict.replaceChildren(element("p.ending", {}, "Checking…"));
    this.inspector.releaseRun();
    const failure = await firstFailure(this.bench, exercise);
    this.inspector.refresh();
    if (!failure) remember(`solved:${lesson.slug}`, true);
    verdict.replaceChildren(failure ?? this.successView());
    verdict.scrollIntoView({ block: "nearest" });
    this.showProgress();
  }

  private successView(): HTMLElement {
    const next = this.neighbour(1);
    const onward = next
      ? element("a", { href: `#${routeOfLesson(next)}` }, `Next: ${next.title}`)
      : "That was the last lesson.";
    return element("div.verdict.solved", {}, element("strong", {}, "That's right."), " ", onward);
  }
}

function isSolved({ slug }: Lesson): boolean {
  return recall(`solved:${slug}`) === true;
}

/** An example that has a route can be opened in the editor. The HTML is the build's, from our own tutorial. */
function partView(part: LessonPart, route?: string): HTMLElement {
  if (part.kind === "text") return element("div.prose", { innerHTML: part.html });
  const link = route && element("a.open", { href: `#${route}`, onclick: showProgram }, "Try it");
  return element(
    "div.example",
    {},
    link,
    codeView(part.source),
    sample("Input", part.input),
    sample("Output", part.output),
  );
}

/** On a phone, the editor is below the lesson. And the link that had the focus is about to be hidden. */
function showProgram(): void {
  byId("program").scrollIntoView();
  byId("run").focus({ preventScroll: true });
}

function codeView(source: string): HTMLElement {
  return element("pre.source", {}, highlighted(languages[0], source));
}
