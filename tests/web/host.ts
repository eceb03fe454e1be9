/// <reference lib="dom" />
/** An MCP Apps host, built on the extension's `AppBridge`. It runs in the browser; the test provides `callServer`. */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

declare function callServer(params: object): Promise<never>;

async function showApp(
  html: string,
  call: { name: string; arguments: Record<string, unknown> },
): Promise<void> {
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.style.cssText = "width: 720px; border: 0";
  document.body.replaceChildren(frame);

  const bridge = new AppBridge(
    null,
    { name: "host", version: "1.0.0" },
    { serverTools: {} },
    { hostContext: { theme: "dark" } },
  );
  bridge.oncalltool = (params) => callServer(params);
  bridge.onsizechange = ({ height }) => frame.style.height = `${height}px`;
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: call.arguments });
    await bridge.sendToolResult(await callServer(call));
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow!, frame.contentWindow!));
  frame.srcdoc = html;
}

Object.assign(globalThis, { showApp });
