/** Runs code around a method of one of Pi's or Node's classes. */

type Around<Self> = (self: Self, proceed: () => unknown, parameters: unknown[]) => unknown;

/** `proceed` calls the method with `parameters`, which may be changed first. A missing method is left alone. */
export function wrap<Self extends object>(prototype: Self, name: string, around: Around<Self>): void {
  const methods = prototype as Record<string, unknown>;
  const original = methods[name];
  if (typeof original !== "function") return;
  methods[name] = function (this: Self, ...parameters: unknown[]) {
    return around(this, () => original.apply(this, parameters), parameters);
  };
}
