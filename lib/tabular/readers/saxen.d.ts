/** The part of saxen that we use; the package ships no types. */
type Decode = (text: string) => string;

export class Parser {
  on(event: "openTag", handler: (name: string, attributes: () => Record<string, string>) => void): this;
  on(event: "closeTag" | "cdata", handler: (text: string) => void): this;
  on(event: "text", handler: (text: string) => void): this;
  on(event: "error", handler: (error: Error) => void): this;
  write(xml: string): this;
  end(): Error | undefined;
}

export const decode: Decode;
