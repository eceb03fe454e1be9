import { render, type VNode } from "preact";
import { token } from "./api.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign_in.tsx";

function Root(): VNode {
  return token.value === null ? <SignIn /> : <Shell />;
}

// A double click activates a button once. Its second click could hit another button, which the first click has
// moved under the pointer or opened there.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target as Element).closest(".button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

render(<Root />, document.body.appendChild(document.createElement("div")));
