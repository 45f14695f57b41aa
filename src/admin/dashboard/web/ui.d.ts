/** What an element can hold. Text becomes a text node; `false` and nothing are left out. */
type Child = Node | string | number | false | null | undefined | Child[];

/** `#/epics/7?with=2` has the section `epics` and the id `7`. */
type Route = { section: string; id: string; query: URLSearchParams };

/** One page. `head` is shown in every state, and `body` once `load` has given something. */
type View<T> = {
  title: string;
  /** How often to load again. Left out, only after an action. */
  everyMs?: number;
  load(signal: AbortSignal): Promise<T>;
  head(data: T | undefined): Child;
  body(data: T): Child;
};

/** The last answer to a question that the page does not wait for, and why the last try failed. */
type Background<T> = {
  value?: T;
  fault?: string;
  update(ask: (signal: AbortSignal) => Promise<T>): Promise<void>;
};

type Tone = "neutral" | "accent" | "good" | "warn" | "bad";
