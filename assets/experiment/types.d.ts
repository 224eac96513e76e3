// What perturber/people/page.py puts into the page, and what perturber/people/answers.py reads.

export interface Trial {
  /** The pictures to judge. */
  shown?: string[];
  /** The references. */
  strong?: string[];
  weak?: string[];
  /** Text in place of a picture. */
  card?: string;
  /** Without it, the pictures stay until the answer. */
  duration_ms?: number;
  /** Only in a block with feedback. */
  right?: number;
}

export interface Block {
  intro: string;
  is_practice: boolean;
  trials: Trial[];
}

export interface Experiment {
  id: string;
  kind: "contours" | "recognition" | "prediction" | "intervention";
  choices: string[];
  asks_confidence: boolean;
  wait_ms: number;
  gap_ms: number;
  /** The time to answer, or 0 for no limit. */
  limit_ms: number;
  lists: Block[][];
}

export interface Answer {
  choice: number | null;
  confidence: number | null;
  response_ms: number | null;
  /** Each picture, and the gap between two. */
  shown_ms: number[];
  longest_frame_ms: number | null;
  hidden: boolean;
  reloaded: boolean;
}

/** The file of answers. */
export interface Run {
  format: "perturber-answers";
  version: 1;
  experiment: string;
  participant: number;
  run: string;
  scripted: boolean;
  restarted: boolean;
  answers: Answer[];
}

/** A run as the browser keeps it. */
export interface Progress {
  run: Run;
  /** The answer to the trial that is under way. */
  open: Answer | null;
}
