import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { getAuthenticationError, signIn } from "./api.ts";
import { Form, Labelled } from "./forms.tsx";
import { Button } from "./widgets.tsx";

export function SignIn(): VNode {
  const [secret, setSecret] = useState("");
  const errorMessage = getAuthenticationError();
  return (
    <main class="sign-in">
      <Form onSubmit={() => signIn(secret.trim())}>
        <h1 class="brand">kardex</h1>
        <Labelled label="Token">
          <input
            type="password"
            required
            autofocus
            autocomplete="off"
            pattern="\s*[!-~]+\s*"
            value={secret}
            onInput={(event) => setSecret(event.currentTarget.value)}
          />
        </Labelled>
        {errorMessage && <p class="error-message" role="alert">{errorMessage}</p>}
        <Button kind="primary">Sign in</Button>
        <p class="hint">
          On a server, <code>kardex token create NAME</code>{" "}
          makes a token. On your own computer, open the whole link that <code>kardex open</code>{" "}
          printed; each run prints a new one.
        </p>
      </Form>
    </main>
  );
}
