// The client's calls for OpenID providers, and for the player's identities at them. index.d.ts describes each.

import { Refused } from "./refused.js";
import { path } from "./transport.js";

const OWN = "/v1/account/identities";

export class Identities {
  #http;
  #token;

  constructor(http, token) {
    this.#http = http;
    this.#token = token;
  }

  async providers() {
    return (await this.#http.json("GET", "/v1/identity-providers")).items;
  }

  async authorize(provider, redirectUri) {
    const body = { redirect_uri: String(redirectUri) };
    const flow = await this.#http.json("POST", path(["identity-providers", provider, "authorizations"]), { body });
    return { ...flow, ...body, provider };
  }

  async redeem(flow, redirectedTo) {
    const { pathname, searchParams } = new URL(redirectedTo);
    if (flow && !searchParams.has("code")) throw new Refused("invalid_code", `${flow.provider} did not sign you in.`);
    if (!flow || searchParams.get("state") !== flow.state || pathname !== new URL(flow.redirect_uri).pathname)
      throw new Refused("invalid_code", "This answer belongs to another sign-in. Start again.");
    const body = { code: searchParams.get("code"), code_verifier: flow.code_verifier, redirect_uri: flow.redirect_uri };
    return (await this.#http.json("POST", path(["identity-providers", flow.provider, "id-tokens"]), { body })).id_token;
  }

  async mine() {
    return (await this.#http.json("GET", OWN, { token: this.#token() })).items;
  }

  link(idToken) {
    return this.#http.json("POST", OWN, { token: this.#token(), body: { id_token: idToken } });
  }

  async unlink(identityId) {
    await this.#http.text("DELETE", path(["account", "identities", identityId]), { token: this.#token() });
  }
}
