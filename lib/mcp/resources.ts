/** The example resources, the MCP App and the `sheet_qa` prompt. Their content loads on first use. */
import {
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  type Server,
} from "@modelcontextprotocol/server";
import { ENCODINGS } from "../compress/names.ts";
import { formatValue, formatValueList } from "../errors.ts";
import { APP_RESOURCE, readApp } from "./app.ts";

const EXAMPLE_PREFIX = "sheet://examples/";
const EXAMPLE_TEMPLATE = {
  name: "examples",
  uriTemplate: `${EXAMPLE_PREFIX}{name}`,
  description: "A bundled example worksheet in the anchor encoding",
  mimeType: "text/plain",
};

const SHEET_QA = {
  name: "sheet_qa",
  description: "Explains a compressed worksheet to the model, then asks a question about it",
  arguments: [
    {
      name: "encoding_text",
      description: "The text from compress_spreadsheet or an example",
      required: true,
    },
    { name: "question", description: "What to find out", required: true },
    { name: "encoding", description: `One of ${ENCODINGS.join(", ")}; recognised from the text if left out` },
  ],
};

export function addResourcesAndPrompts(server: Server): void {
  server.registerCapabilities({ resources: {}, prompts: {}, completions: {} });
  const loadExamples = async () => (await import("../compress/examples.ts")).EXAMPLES;
  const { mimeType, uriTemplate } = EXAMPLE_TEMPLATE;

  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [EXAMPLE_TEMPLATE] }));
  server.setRequestHandler("resources/list", async () => ({
    resources: [
      ...(await loadExamples()).map(({ name, description }) => ({
        uri: EXAMPLE_PREFIX + name,
        name,
        description,
        mimeType,
      })),
      APP_RESOURCE,
    ],
  }));
  server.setRequestHandler("resources/read", async ({ params: { uri } }) => {
    if (uri === APP_RESOURCE.uri) return { contents: [await readApp()] };
    const all = await loadExamples();
    const example = all.find(({ name }) => EXAMPLE_PREFIX + name === uri);
    if (example) return { contents: [{ uri, mimeType, text: example.text() }] };
    const known = formatValueList(all.map(({ name }) => EXAMPLE_PREFIX + name));
    throw new ResourceNotFoundError(
      uri,
      `There is no resource ${formatValue(uri)}. Known examples: ${known}.`,
    );
  });

  server.setRequestHandler("prompts/list", () => ({ prompts: [SHEET_QA] }));
  server.setRequestHandler("prompts/get", async ({ params }) => {
    const text = await buildPromptText(params.name, params.arguments ?? {});
    return {
      description: SHEET_QA.description,
      messages: [{ role: "user", content: { type: "text", text } }],
    };
  });

  server.setRequestHandler("completion/complete", async ({ params: { ref, argument } }) => {
    let choices: readonly string[] = [];
    if (ref.type === "ref/resource" && ref.uri === uriTemplate) {
      choices = (await loadExamples()).map(({ name }) => name);
    }
    if (ref.type === "ref/prompt" && ref.name === SHEET_QA.name && argument.name === "encoding") {
      choices = ENCODINGS;
    }
    const values = choices.filter((choice) => choice.toLowerCase().startsWith(argument.value.toLowerCase()));
    return { completion: { values, total: values.length, hasMore: false } };
  });
}

async function buildPromptText(name: string, args: Record<string, string | undefined>): Promise<string> {
  const createInvalidParamsError = (message: string): Error =>
    new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  if (name !== SHEET_QA.name) {
    throw createInvalidParamsError(`There is no prompt ${formatValue(name)}. The only one is sheet_qa.`);
  }
  const { encoding_text: text, question } = args;
  if (text === undefined || question === undefined) {
    throw createInvalidParamsError("sheet_qa needs encoding_text and question.");
  }
  // Clients send an optional argument that was left blank as "".
  const requestedEncoding = args.encoding?.trim().toLowerCase() || "auto";
  const encoding = ENCODINGS.find((each) => each.toLowerCase() === requestedEncoding);
  if (!encoding && requestedEncoding !== "auto") {
    throw createInvalidParamsError(
      `There is no encoding ${formatValue(args.encoding)}. Leave it out, or send one of ${
        formatValueList(ENCODINGS)
      }.`,
    );
  }
  return (await import("../compress/sheet_qa.ts")).buildSheetQaPrompt(text, question, encoding);
}
