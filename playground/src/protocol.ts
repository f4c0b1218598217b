/** What the page asks of Python, and what it gets back. src/cinbox/browser/requests.py is the other side. */

export interface Text {
  name: string; // Its suffix gives the language.
  source: string;
  files: Record<string, string>; // What it may import, by name.
}

export interface Input {
  input: string;
  isLastInput: boolean; // Otherwise a program that reads more is stopped, and the ending is "input".
}

export interface Launch extends Text, Input {
  options: { mem_size?: number; timeout?: number };
}

export interface Place {
  file: string;
  line: number; // From 1, or 0 if it is not known.
}

export interface Problem extends Place {
  message: string;
  hint: string | null;
  excerpt: string;
  stack: (Place & { function: string })[]; // Innermost first. A call without a file stands for unknown ones.
}

export type Ending =
  | { kind: "exit"; status: number }
  | { kind: "cut" } // A recording has reached its limit.
  | { kind: "invalid" | "error" | "input" | "stopped" | "timeout"; problems: Problem[] };

export interface Recorded {
  isRecorded: boolean;
  ending: Ending;
}

/** A variable, or a part of a value. It has one of `text`, `target` and `inPlace`. */
export interface Cell {
  label: string;
  type: string;
  text?: string;
  isNull?: boolean;
  target?: string;
  unfolds?: string; // What to unfold, if the target is not in the picture.
  inPlace?: Compound;
  isChanged?: boolean;
}

export interface Compound {
  id: string;
  type: string;
  shape: "record" | "sequence" | "map" | "set";
  length: number;
  cells: Cell[]; // Fewer than `length` if it is folded.
}

export interface HeapObject extends Compound {
  isNew?: boolean;
  isGarbage?: boolean;
}

export interface Frame {
  id: string;
  name: string;
  line?: number;
  cells?: Cell[]; // Absent if it stands for calls that are folded.
}

export interface Range {
  start: number;
  end: number;
}

export interface Region extends Range {
  kind: "data" | "unused" | "heap" | "guard" | "free" | "stack";
  pagesInUse: number;
  pages: Range[];
  places: { address: number; name: string }[];
}

export interface Memory {
  size: number;
  pageSize: number;
  pagesInUse: number;
  collections: number;
  regions: Region[];
}

export interface Step {
  position: number;
  lastPosition: number;
  isComplete: boolean; // Whether the last position is the end of the program.
  line: number;
  previousLine: number;
  output: string;
  frames: Frame[];
  objects: HeapObject[];
  memory: Memory;
}

export type Move = "over" | "out" | "forward" | "backward";

/** By a value's id, how many more parts than usual to show. */
export type Unfolded = Record<string, number>;

export interface CodeBlock {
  line: number;
  text: string;
}

export interface Span {
  from: number;
  to: number;
}

export interface Edit extends Span {
  insert: string;
}

export interface Diagnostic extends Span {
  severity: "error" | "warning";
  message: string;
  hint: string | null;
  fix: { title: string; edit: Edit } | null;
}

export interface Description {
  documentation: string;
}

export interface Completion extends Description {
  label: string;
  kind: string;
  detail: string;
}

/** Each method's request, and then its answer. */
export interface Methods {
  run: [Launch, Ending];
  resume: [Input, Ending];
  memory: [Record<string, never>, Memory | null];
  record: [Launch, Recorded];
  resumeRecording: [Input, Recorded];
  seek: [{ position: number; unfolded: Unfolded }, Step];
  move: [{ how: Move; breakpoints: number[]; unfolded: Unfolded }, Step];
  code: [Text, { blocks: CodeBlock[]; problems: Problem[] }];
  diagnostics: [Text, Diagnostic[]];
  hover: [Text & { offset: number }, (Span & Description & { declaration: string }) | null];
  complete: [Text & { offset: number }, Span & { items: Completion[] }];
  format: [Text, Edit[]];
}

export interface ToWorker {
  method: keyof Methods;
  request: string;
  ticket: string; // The URL of a blob, which the page revokes to cancel the request.
}

export type FromWorker =
  | { kind: "progress"; share: number }
  | { kind: "ready" }
  | { kind: "output"; bytes: Uint8Array<ArrayBuffer>; isError: boolean }
  | { kind: "answer"; answer: string }
  | { kind: "failure"; message: string };
