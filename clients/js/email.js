// The client's calls for the player's e-mail address, and for resetting a password. index.d.ts describes each.

const OWN = "/v1/account/email";

export class Email {
  #http;
  #token;

  constructor(http, token) {
    this.#http = http;
    this.#token = token;
  }

  mine() {
    return this.#http.json("GET", OWN, { token: this.#token() });
  }

  set(address, { currentPassword } = {}) {
    return this.#http.json("PUT", OWN, { token: this.#token(), body: { address, current_password: currentPassword } });
  }

  async remove() {
    await this.#http.text("DELETE", OWN, { token: this.#token() });
  }

  confirm(token) {
    return this.#http.json("POST", "/v1/email-confirmations", { body: { token } });
  }

  checkConfirmation(token) {
    return this.#http.json("POST", "/v1/email-confirmations/check", { body: { token } });
  }

  async requestReset(address) {
    await this.#http.text("POST", "/v1/password-resets", { body: { address } });
  }

  checkReset(token) {
    return this.#http.json("POST", "/v1/password-resets/check", { body: { token } });
  }

  resetPassword(token, password) {
    return this.#http.json("POST", "/v1/password-resets/complete", { body: { token, password } });
  }
}
