// The client for one player or spectator. index.d.ts describes each call.

import { withAccountCalls } from "./accounts.js";
import { Email } from "./email.js";
import { Identities } from "./identities.js";
import { withMatchCalls } from "./matches.js";
import { Notifications } from "./notifications.js";
import { Parties } from "./parties.js";
import { withPlayerDataCalls } from "./player-data.js";
import { withRatingCalls } from "./ratings.js";
import { withSocialCalls } from "./social.js";
import { Tournaments } from "./tournaments.js";
import { Transport } from "./transport.js";

// A private field is seen by one class only, so each of these mixins keeps its own reference to the transport.
const Calls = withAccountCalls(withMatchCalls(withSocialCalls(withRatingCalls(withPlayerDataCalls(class {})))));

export class Client extends Calls {
  #transport;

  constructor(urls, { token = null, patienceMs = 30_000, traceparent = null } = {}) {
    const transport = new Transport(urls, token, patienceMs, traceparent);
    super(transport);
    this.#transport = transport;
    const credential = () => transport.credential;
    const follow = (address) => transport.connected().follow(address, null);
    this.notifications = new Notifications(transport.http, credential);
    this.email = new Email(transport.http, credential);
    this.identities = new Identities(transport.http, credential);
    this.parties = new Parties(transport.http, credential, follow);
    this.tournaments = new Tournaments(transport.http, credential, follow);
  }

  get token() {
    return this.#transport.token;
  }

  get connectionState() {
    return this.#transport.connectionState;
  }

  onConnectionState(listener) {
    return this.#transport.onConnectionState(listener);
  }

  serverNowMs() {
    return this.#transport.serverNowMs();
  }

  close() {
    this.#transport.close();
  }
}
