// The client's calls for signing in and out, the account, its sessions and its session keys. index.d.ts describes each.

export const withAccountCalls = (Base) =>
  class extends Base {
    #transport;

    constructor(transport) {
      super(transport);
      this.#transport = transport;
    }

    signUp(name, password) {
      return this.#authenticate(["players"], { name, password });
    }

    signIn(name, password) {
      return this.#authenticate(["sessions"], { name, password });
    }

    signInWithIdToken(idToken) {
      return this.#authenticate(["sessions", "oidc"], { id_token: idToken });
    }

    async signOut() {
      await this.#transport.text("DELETE", ["sessions", "current"]);
      this.#transport.setToken(null);
    }

    async signOutEverywhere() {
      await this.#transport.text("DELETE", ["sessions"]);
      this.#transport.setToken(null);
    }

    sessions(page) {
      return this.#transport.items(["sessions"], page);
    }

    async endSession(sessionId) {
      await this.#transport.text("DELETE", ["sessions", sessionId]);
    }

    account() {
      return this.#transport.get(["account"]);
    }

    setPassword(password, { currentPassword, name } = {}) {
      const body = { password, current_password: currentPassword, name };
      return this.#transport.json("PUT", ["account", "password"], { body });
    }

    me() {
      return this.#transport.get(["sessions", "current"]);
    }

    exportAccount({ offset } = {}) {
      return this.#transport.get(["account", "export"], { offset });
    }

    async eraseAccount() {
      await this.#transport.text("DELETE", ["account"]);
      this.#transport.setToken(null);
    }

    mintKey({ expiresInMs } = {}) {
      return this.#transport.post(["session-keys"], { expires_in_ms: expiresInMs });
    }

    sessionKeys(page) {
      return this.#transport.items(["session-keys"], page);
    }

    async revokeKey(keyId) {
      await this.#transport.text("DELETE", ["session-keys", keyId]);
    }

    async #authenticate(parts, body) {
      const { token, ...player } = await this.#transport.json("POST", parts, { token: null, body });
      this.#transport.setToken(token);
      return player;
    }
  };
