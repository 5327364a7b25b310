// What the server sends keeps the protocol's field names. Calls and their options are in camelCase.

/** A JSON object whose shape a game defines. */
// biome-ignore lint/suspicious/noExplicitAny: a caller who gives no type for a view must still be able to read it.
export type Fields = Record<string, any>;

/** A game's types. `turnkeep types` prints them as `Game`. */
export interface GameTypes {
  name: string;
  options: object;
  /** Each command's params, by its name. */
  commands: object;
  view: unknown;
  event: unknown;
}

/** What a client takes and gives when it is told of no game. */
export interface AnyGame extends GameTypes {
  commands: Record<string, object>;
  view: Fields;
  event: Fields & { type: string };
}

/** An object, which may be left out if it has no required field, and then the options of the call. */
type Arguments<Given, More> =
  Record<never, never> extends Given ? [given?: Given, options?: More] : [given: Given, options?: More];

export interface Player {
  readonly id: string;
  readonly name: string;
  /** Guests may share a name, so show them with a mark. */
  readonly guest: boolean;
}

/** Never changed once it is returned. The next one shares the parts that stayed the same. */
export interface Match<View = Fields> {
  readonly id: string;
  readonly game: string;
  readonly rules_version: number;
  readonly seq: number;
  readonly status: "open" | "running" | "ended";
  readonly seats: readonly (Player | null)[];
  /** For each seat, once there is a result: 1 is the best, and equal places are a tie. */
  readonly places: readonly number[] | null;
  /** Whether an operator has paused the clocks. */
  readonly paused: boolean;
  readonly view: View;
  /** Each seat's team. */
  readonly teams: readonly number[] | null;
  /** The game's own figures, once the match has ended. */
  readonly result: Fields | null;
  /** Only if it is not the game's own. */
  readonly ladder?: string;
  /** Only while a match of more than two seats is open. It may start with any of `sizes` players. */
  readonly lobby?: { readonly creator: string; readonly sizes: readonly number[] };
  /** Only while a match by invitation is open. */
  readonly invited?: readonly string[];
  readonly stand_ins?: readonly StandIn[];
  /** The seats that the result counts as having left. */
  readonly leavers?: readonly number[];
  /** For each seat. `Watch.timeLeftMs` gives what a clock should show. */
  readonly time_banks?: readonly TimeBank[];
  /** Only in a tournament. Whoever is awaited forfeits at `deadline_ms`. */
  readonly tournament?: { readonly id: string; readonly round: number; readonly deadline_ms: number | null };
}

/** A bot that plays a leaver's seat. */
export interface StandIn {
  readonly seat: number;
  readonly bot: string;
  readonly may_return: boolean;
}

export interface TimeBank {
  /** As of the start of the seat's current or next turn. */
  readonly left_ms: number;
  /** Null unless it is running. */
  readonly deadline_ms: number | null;
}

/** Stopped clocks. The time left on one is its deadline less `atMs`. */
export interface Hold {
  readonly atMs: number;
  /** While `offline`, it is not known whether they run: they stop only if the fault is the server's. */
  readonly reason: "paused" | "outage" | "offline";
}

export interface Update<Event = AnyGame["event"]> {
  readonly events: readonly Event[];
  /** A snapshot may skip some `seq`. */
  readonly isSnapshot: boolean;
  /** Redis has lost changes that this watch had shown. */
  readonly isRolledBack: boolean;
}

export interface GameDescription {
  name: string;
  rules_version: number;
  /** The numbers of seats allowed, or null if the options decide them. */
  seats: number[] | null;
  /** The options that each player chooses for themselves. */
  personal_options: string[];
  /** A JSON Schema, as are `view`, `events`, `secret_setup` and each `params`. */
  options: Fields;
  view: Fields;
  events: Fields;
  secret_setup: Fields;
  clients_create: boolean;
  commands: Record<string, { description: string; params: Fields; writes: string[]; server_only: boolean }>;
  queries: Record<string, { description: string; params: Fields }>;
  exports: string[];
  /** Pass an `id` as the option `opponent`. */
  bots: { id: string; name: string; level: number }[];
}

export interface Ladder {
  ladder: string;
  game: string;
  mode: string | null;
  size: number;
}

export interface Season {
  season: number;
  /** Null for season 1. */
  started_ms: number | null;
  /** Null for the current season. */
  ended_ms: number | null;
  /** When the current season is scheduled to end, if it is. */
  ends_ms: number | null;
  /** How much of a rating's distance from 1000 goes into the next season. */
  carry_percent: number | null;
}

interface InSeason {
  /** Without it, the current season. */
  season?: number;
}

interface Tally {
  rank: number;
  name: string;
  rating: number;
  wins: number;
  losses: number;
  draws: number;
}

export interface Standing extends Tally {
  player: string;
  guest: boolean;
  main_faction: string | null;
}

export interface RatingChange {
  match: string;
  at_ms: number;
  rating: number;
  change: number;
  /** Whether this change took the match back. */
  voided: boolean;
  season: number;
}

export interface UncountedMatch {
  match: string;
  at_ms: number;
  /** 0 if the match did not count at all. */
  change: number;
  reason: string;
  detail: string;
}

export interface MatchRatings {
  ladder: string;
  rated: boolean;
  /** `rating` is from before the result, and `change` is null until that is counted. A bot or a free seat is null. */
  seats: ({ rating: number; change: number | null; voided: boolean; detail: string | null } | null)[];
}

export type Invitation<View = Fields> =
  | { status: "open"; game: string; inviter: Player | null; rated: boolean; match: Match<View> }
  | { status: "reserved" | "taken" | "cancelled" | "expired"; game: string };

export interface Notice {
  id: number;
  kind: string;
  /** These three are null in a notice about a party, which has `party` and `by` instead. */
  game: string | null;
  match: string | null;
  path: string | null;
  party?: string;
  by?: string;
  /** These two are in a `round` notice, whose `match` is null for a bye. */
  tournament?: string;
  round?: number;
  at_ms: number;
  text: string;
  /** These three are in all of a player's notices. `headline` is `text` without the deadline. */
  headline?: string;
  opponents?: readonly Player[];
  external_id?: string | null;
  deadline_ms?: number | null;
  seq?: number;
  outcome?: "won" | "lost" | "drew" | "aborted";
  reason?: string | null;
  ladder?: string;
  rating_change?: number;
  change?: "posted" | "taken" | "withdrawn";
}

export type Room = "players" | "team" | "spectators";

/** Give a `player`, or a `line` with its `match` or `party`. */
export interface Report {
  player?: string;
  match?: string;
  party?: string;
  room?: Room;
  line?: number;
  reason?: "abuse" | "cheating" | "spam" | "name" | "other";
  comment?: string;
}

export interface ChatLine {
  id: number;
  /** Only from `followChat`: this is no line, but says that a moderator has deleted the line with this id. */
  deletes?: number;
  /** Identifies the line to everyone, whereas teammates may have different ids for it. */
  ref: string;
  player: string;
  name: string;
  guest: boolean;
  text: string;
  at_ms: number;
}

export interface PlayerDocument<Value = Fields> {
  document: string;
  /** How often it has been written. At 0, the value is the game's default. */
  version: number;
  value: Value;
}

export interface Account extends Player {
  readonly has_password: boolean;
}

export interface Session {
  id: string;
  /** Null for a token of release 0.1. */
  created_ms: number | null;
  expires_ms: number | null;
  /** The `User-Agent` that signed in. */
  device: string | null;
  current: boolean;
}

/** Called for the first token, and again whenever one ends. To give up, throw a `Refused`: other errors are retried. */
export type TokenFunction = () => string | Promise<string>;

export interface SessionKey {
  id: string;
  created_ms: number;
  expires_ms: number | null;
  match: string | null;
}

export interface Page {
  offset?: number;
  limit?: number;
}

export interface CommandOptions {
  /** Give your own to send the command again later. It is applied once. */
  commandId?: string;
  /** The command is refused unless the match is at this `seq`. */
  ifSeq?: number;
}

export type ConnectionState = "disconnected" | "connecting" | "connected";

/** Nothing changed, unless `code` is `unavailable`: then a command may still be applied. */
export class Refused extends Error {
  constructor(code: string, detail: string, more?: { status?: number; retryAfterMs?: number | null });
  readonly code: string;
  readonly detail: string;
  readonly status: number;
  readonly retryAfterMs: number | null;
  /** Those of a ban or a mute, if it has them. */
  readonly reason: string | null;
  readonly untilMs: number | null;
}

export interface Watch<View = Fields, Game extends GameTypes = AnyGame> {
  /** The newest state that has arrived. */
  readonly match: Match<View>;
  /** Null while the match's clocks run. Read it whenever you draw one: listeners are not called for it. */
  readonly hold: Hold | null;
  /** What a seat has left now by the server's clock, or null in a match without time banks. */
  timeLeftMs(seat: number): number | null;
  /** Sends a command, and returns the match as of that command or later; on leaving a private one, as last seen. */
  command<Name extends keyof Game["commands"] & string>(
    name: Name,
    ...params: Arguments<Game["commands"][Name], CommandOptions>
  ): Promise<Match<View>>;
  /** Waits for the match to meet a condition. Rejects with a `TimeoutError` if `timeoutMs` runs out. */
  until(condition: (match: Match<View>) => unknown, options?: { timeoutMs?: number }): Promise<Match<View>>;
  /**
   * Calls the listener now and after each change, and `onError` if the server ends the watch.
   * Returns a function that unsubscribes.
   */
  subscribe(
    listener: (match: Match<View>, update: Update<Game["event"]>) => void,
    onError?: (error: Refused) => void,
  ): () => void;
  close(): void;
}

/** Each notice, oldest first. The loop ends when this or its client is closed. */
export interface Notices<Item = Notice> extends AsyncIterable<Item> {
  close(): void;
}

export interface Party {
  readonly id: string;
  readonly seq: number;
  readonly leader: string;
  readonly max_size: number;
  readonly members: readonly (Player & { readonly online: boolean })[];
  /** The player's own personal options, by game. */
  readonly options: Readonly<Record<string, Fields>>;
}

export interface Identity {
  readonly id: string;
  /** Null if the site no longer accepts the issuer. */
  readonly provider: string | null;
  readonly issuer: string;
  readonly subject: string;
  readonly linked_ms: number;
}

/** Plain data, so it can wait in `sessionStorage`. Keep it secret. */
export interface CodeFlow {
  readonly url: string;
  readonly provider: string;
  readonly redirect_uri: string;
  readonly state: string;
  readonly code_verifier: string;
}

export type NotificationKind = "turn" | "deadline" | "challenge" | "result";
export type NotificationChannel = "push" | "email";

export interface NotificationSettings {
  /** Those that the server sends through. `public_key` is the `applicationServerKey` for a browser's subscription. */
  readonly channels: { readonly push?: { readonly public_key: string }; readonly email?: Fields };
  readonly settings: Record<NotificationChannel, Record<NotificationKind, boolean>>;
}

export interface StoredPushSubscription {
  readonly id: string;
  readonly endpoint: string;
}

export interface Notifications {
  get(): Promise<NotificationSettings>;
  /** What is left out stays as it is. */
  choose(
    settings: { [C in NotificationChannel]?: { [K in NotificationKind]?: boolean } },
  ): Promise<NotificationSettings>;
  /** Takes a browser's `PushSubscription`, or its JSON. */
  subscribe(subscription: { endpoint?: string; keys?: Record<string, string> }): Promise<StoredPushSubscription>;
  subscriptions(): Promise<StoredPushSubscription[]>;
  unsubscribe(subscriptionId: string): Promise<void>;
}

export interface EmailAddresses {
  /** The confirmed address, which gets notifications and resets. */
  readonly address: string | null;
  readonly unconfirmed: string | null;
  /** Whether this site sends e-mail. */
  readonly available: boolean;
}

export interface Email {
  mine(): Promise<EmailAddresses>;
  /** Mails a link that confirms the address. Until then, the earlier one stays in use. */
  set(address: string, options?: { currentPassword?: string }): Promise<EmailAddresses>;
  remove(): Promise<void>;
  /** Takes what follows the `#` in the mailed link. */
  confirm(token: string): Promise<{ readonly name: string; readonly address: string }>;
  /** What the link would confirm, and whether that is done already. It does not use the link up. */
  checkConfirmation(
    token: string,
  ): Promise<{ readonly name: string; readonly address: string; readonly confirmed: boolean }>;
  /** Mails a link if a player has confirmed the address, and does not tell whether one has. */
  requestReset(address: string): Promise<void>;
  /** Whose password the link would set. It does not use the link up. */
  checkReset(token: string): Promise<Player>;
  /** Ends every session of the player. Sign in with the result's `name` afterwards. */
  resetPassword(token: string, password: string): Promise<Player>;
}

export interface Identities {
  providers(): Promise<{ readonly name: string; readonly issuer: string }[]>;
  /** Starts the code flow. Send the browser to its `url`, and keep it for `redeem`. */
  authorize(provider: string, redirectUri: string): Promise<CodeFlow>;
  /** The ID token, given the URL to which the provider sent the browser back. */
  redeem(flow: CodeFlow | null, redirectedTo: string): Promise<string>;
  mine(): Promise<Identity[]>;
  /** Adds a way to sign in as this player. A guest becomes an account. */
  link(idToken: string): Promise<Identity & { readonly player: Player }>;
  unlink(identityId: string): Promise<void>;
}

export type TournamentFormat = "swiss" | "arena" | "knockout";
export type TournamentStatus = "open" | "running" | "ended";

/** A Swiss needs `rounds`, and an arena `duration_s`. */
export interface TournamentTerms {
  name: string;
  game: string;
  options?: object;
  format: TournamentFormat;
  rounds?: number;
  duration_s?: number;
  starts_ms?: number;
  best_of?: number;
  streaks?: boolean;
  table_size?: number;
  invited?: readonly string[];
  min_rating?: number;
  max_rating?: number;
  max_entrants?: number;
  fill_with_bots?: number;
  private?: boolean;
  no_show_s?: number;
  idle_s?: number;
  break_s?: number;
}

export interface Tournament {
  readonly id: string;
  readonly seq: number;
  readonly name: string;
  readonly game: string;
  readonly options: Fields;
  readonly format: TournamentFormat;
  readonly status: TournamentStatus;
  /** 0 before the first. */
  readonly round: number;
  readonly rounds: number | null;
  readonly duration_s: number | null;
  readonly best_of: number;
  readonly streaks: boolean;
  readonly table_size: number;
  readonly team_size: number;
  readonly created_ms: number;
  readonly starts_ms: number | null;
  readonly started_ms: number | null;
  readonly ends_ms: number | null;
  readonly next_round_ms: number | null;
  readonly ended_ms: number | null;
  readonly end_reason: "finished" | "cancelled" | "too_few_entrants" | "no_pairing" | "never_started" | null;
  readonly end_detail: string | null;
  /** These two are null if the studio's server created it. */
  readonly creator: string | null;
  readonly creator_name: string | null;
  readonly entrants: number;
  /** The number of matches and byes so far. */
  readonly pairings: number;
  /** The number of running matches. */
  readonly playing: number;
  readonly max_entrants: number;
  readonly min_rating: number | null;
  readonly max_rating: number | null;
  readonly by_invitation: boolean;
  readonly fill_with_bots: number;
  readonly private: boolean;
  readonly no_show_s: number;
  readonly idle_s: number;
  readonly break_s: number;
  readonly series: string | null;
  /** The names of each standing's `tiebreaks`. */
  readonly tiebreaks: readonly string[];
  /** Null unless the caller has entered. It is always null in lists and on the socket. */
  readonly you: TournamentStanding | null;
}

/** A player, a party or a bot. `player`, `name` and `guest` are those of its first player. */
export interface Entrant {
  readonly entrant: string;
  readonly player: string;
  readonly name: string;
  readonly guest: boolean;
}

export interface TournamentStanding extends Entrant {
  readonly rank: number;
  readonly players: readonly Player[];
  readonly points: number;
  readonly tiebreaks: readonly number[];
  readonly rating: number;
  readonly games: number;
  readonly status: "active" | "paused" | "absent" | "removed";
  /** The match that it is playing. */
  readonly match: string | null;
}

export interface TournamentMatch {
  readonly id: string;
  readonly number: number;
  readonly round: number;
  readonly status: "playing" | "played" | "void" | "uncounted";
  readonly entrants: readonly Entrant[];
  /** In the order of `entrants`. */
  readonly places: readonly number[] | null;
  /** Indexes in `entrants`. */
  readonly forfeited: readonly number[];
  readonly corrected: boolean;
  /** Grows with each change of its result. */
  readonly revision: number;
}

export interface TournamentMatches {
  readonly items: readonly TournamentMatch[];
  readonly byes: readonly (Entrant & { readonly number: number; readonly round: number })[];
  /** The `offset` of the next page, if there may be one. */
  readonly next_offset: number | null;
}

export interface TournamentAction {
  readonly action: "create" | "start" | "invite" | "remove" | "correct" | "cancel";
  /** Null for the studio's server. */
  readonly by: string | null;
  readonly at_ms: number;
  readonly entrant: Entrant | null;
  /** These two are for a correction. */
  readonly before: TournamentMatch | null;
  readonly after: TournamentMatch | null;
}

export interface TournamentUpdate {
  readonly tournament: Tournament;
  /** The first page. */
  readonly standings: readonly TournamentStanding[];
  /** The first page of those that are running. */
  readonly matches: readonly TournamentMatch[];
}

export interface Tournaments {
  /** The creator organises it, and is not entered. */
  create(terms: TournamentTerms, options?: { commandId?: string }): Promise<Tournament>;
  /** Open ones by default, soonest first. Others come newest first. */
  list(filter?: Page & { status?: TournamentStatus; game?: string }): Promise<Tournament[]>;
  /** Those that the player created or entered, newest first. */
  ofPlayer(playerId: string, page?: Page): Promise<Tournament[]>;
  get(id: string): Promise<Tournament>;
  /** Enters with these personal options, or returns after leaving or missing a match. */
  join(id: string, entry?: { options?: object; party?: string }): Promise<Tournament>;
  /** Before the start it withdraws the entry. Later it pauses, or with `ifOpen` is refused. */
  leave(id: string, condition?: { ifOpen?: boolean }): Promise<Tournament>;
  start(id: string): Promise<Tournament>;
  cancel(id: string): Promise<Tournament>;
  invite(id: string, players: readonly string[]): Promise<Tournament>;
  remove(id: string, entrant: string): Promise<Tournament>;
  /** `places` are in the order of that match's `entrants`. Null makes it void. `revision` is the match's. */
  correct(
    id: string,
    number: number,
    places: readonly number[] | null,
    options?: { revision?: number },
  ): Promise<Tournament>;
  standings(id: string, page?: Page): Promise<TournamentStanding[]>;
  standing(id: string, playerId: string): Promise<TournamentStanding>;
  matches(id: string, filter?: Page & { round?: number; status?: "playing" }): Promise<TournamentMatches>;
  /** What its organisers have done. */
  log(id: string, page?: Page): Promise<TournamentAction[]>;
  /** Its matches in one of the game's formats, such as "pgn", or a Swiss's report as "trf". */
  export(id: string, name: string, filter?: { round?: number }): Promise<string>;
  /** An update now, and more as it changes. It needs no token. */
  follow(id: string): Promise<Notices<TournamentUpdate>>;
}

export interface Parties {
  /** The player leads it. This and `join` take them out of the party that they were in. */
  create(options?: { maxSize?: number }): Promise<Party>;
  mine(): Promise<Party | null>;
  get(partyId: string): Promise<Party>;
  join(partyId: string): Promise<Party>;
  leave(partyId: string): Promise<void>;
  invite(partyId: string, playerId: string): Promise<Party>;
  remove(partyId: string, playerId: string): Promise<Party>;
  /** Hands the lead to this member. */
  promote(partyId: string, playerId: string): Promise<Party>;
  /** Sets the personal options that the player brings when the party queues for this game. */
  choose(partyId: string, game: string, options: object): Promise<Party>;
  /** `followChat` takes a party's id too. */
  say(partyId: string, text: string): Promise<ChatLine>;
  /** The party now and after each change, until the player is no longer in it. It keeps them online. */
  follow(partyId: string): Promise<Notices<Party>>;
}

/** Given several gateways, it moves to the next when one fails. Whatever cannot be done rejects with `Refused`. */
export class Client<Game extends GameTypes = AnyGame> {
  /** Transient errors are retried for `patienceMs`, 30,000 by default. */
  constructor(
    urls: string | URL | readonly (string | URL)[],
    options?: {
      token?: string | TokenFunction | null;
      patienceMs?: number;
      /** A W3C trace context, or a function that gives the current one for each request and command. */
      traceparent?: string | (() => string | null | undefined) | null;
    },
  );

  /** Keep it to be the same player next time. A guest has no other way back. */
  readonly token: string | null;
  readonly email: Email;
  readonly identities: Identities;
  readonly notifications: Notifications;
  readonly parties: Parties;
  readonly tournaments: Tournaments;
  /** The socket's state. It opens at the first `watch`, `command` or `follow`. */
  readonly connectionState: ConnectionState;
  /** Calls the listener at each change. Returns a function that unsubscribes. */
  onConnectionState(listener: (state: ConnectionState) => void): () => void;
  /** The server's time, for counting down to a deadline. It is this machine's until the socket has connected. */
  serverNowMs(): number;

  signUp(name: string, password?: string): Promise<Player>;
  signIn(name: string, password: string): Promise<Player>;
  /** Takes an OpenID provider's ID token. An identity's first sign-in makes its player. */
  signInWithIdToken(idToken: string): Promise<Player>;
  signOut(): Promise<void>;
  me(): Promise<Player>;
  account(): Promise<Account>;
  /** A guest becomes an account, under `name` if given. A change of password ends every other session. */
  setPassword(password: string, options?: { currentPassword?: string; name?: string }): Promise<Account>;
  sessions(page?: Page): Promise<Session[]>;
  endSession(sessionId: string): Promise<void>;
  /** Ends every token, session key and socket of the player. */
  signOutEverywhere(): Promise<void>;

  /** All that is stored about this player. If `next_offset` is set, it gives more of their matches. */
  exportAccount(options?: { offset?: number }): Promise<Fields>;
  /** Erases this player for good, and signs out. */
  eraseAccount(): Promise<void>;
  describeGame(game: string): Promise<GameDescription>;
  rules<Rules = Fields>(game: string): Promise<Rules>;
  challenges<View = Game["view"]>(game: Game["name"], page?: Page): Promise<Match<View>[]>;
  liveMatches<View = Game["view"]>(game: Game["name"], page?: Page): Promise<Match<View>[]>;
  /** An open match is `expired` once its time for joining is over. */
  matchesOf(
    playerId: string,
    page?: Page & { status?: "running" | "open" },
  ): Promise<(Match & { readonly expired?: true })[]>;

  createMatch<View = Game["view"]>(
    game: Game["name"],
    ...options: Arguments<Game["options"], { commandId?: string; versions?: number[] }>
  ): Promise<Match<View>>;
  /** Waits to be paired. Aborting the signal cancels the ticket, unless it has just been paired. */
  findMatch<View = Game["view"]>(
    game: Game["name"],
    options?: Game["options"],
    more?: {
      party?: string;
      minRating?: number;
      maxRating?: number;
      versions?: number[];
      signal?: AbortSignal;
      /** Gets the ticket's id, with which a reloaded page can call `waitForMatch`. */
      onTicket?: (ticketId: string) => void;
    },
  ): Promise<Match<View>>;
  /** Like `findMatch`, for the `ticket` of a `queued` notice. Aborting cancels it for the whole party. */
  waitForMatch<View = Game["view"]>(ticketId: string, more?: { signal?: AbortSignal }): Promise<Match<View>>;
  /** Keeps the two players apart in challenges, open matches, parties, chat and pools. */
  block(playerId: string): Promise<void>;
  unblock(playerId: string): Promise<void>;
  /** The players whom this one has blocked, newest first. */
  blocks(options?: Page): Promise<Player[]>;
  /** Offers a rematch, or joins the one that is on offer. */
  rematch<View = Game["view"]>(matchId: string, options?: Partial<Game["options"]>): Promise<Match<View>>;
  /** The rematch that is on offer or in play, if any. It offers and joins nothing. */
  getRematch<View = Game["view"]>(matchId: string): Promise<{ match: Match<View> | null; offers_left: number }>;
  /** Whether the caller could take a seat, even in a private match. */
  invitation<View = Game["view"]>(matchId: string): Promise<Invitation<View>>;
  say(matchId: string, text: string, options?: { room?: Room }): Promise<ChatLine>;
  /** The room's lines that are kept, and then each new one. */
  report(report: Report): Promise<{ id: string; player: string }>;
  followChat(matchId: string, options?: { room?: Room; after?: number }): Promise<Notices<ChatLine>>;
  getMatch<View = Game["view"]>(matchId: string, options?: { at?: number }): Promise<Match<View>>;
  /** Returns the `seq` at which the command was stored. */
  command<Name extends keyof Game["commands"] & string>(
    matchId: string,
    name: Name,
    ...params: Arguments<Game["commands"][Name], CommandOptions>
  ): Promise<number>;
  /** Asks the game a question. Nothing is stored. */
  query<Answer = Fields>(matchId: string, name: string, params?: object): Promise<Answer>;
  /** The match in one of its game's formats, such as "pgn". */
  export(matchId: string, name: string): Promise<string>;
  /** The player's ended matches of a game, oldest first. It waits for the server's job. */
  exportMatches(game: string, name: string, options?: { timeoutMs?: number; partial?: boolean }): Promise<string>;
  watch<View = Game["view"]>(matchId: string): Promise<Watch<View, Game>>;

  /** The game's own ladder, and those of its modes that have a result. */
  ladders(game: string, page?: Page): Promise<Ladder[]>;
  /** The player's standing on each ladder that they are on. */
  ratings(playerId: string, page?: Page): Promise<(Standing & { ladder: string; season: number })[]>;
  /** The player's final standing in each ended season that they played in. */
  pastRatings(playerId: string, page?: Page): Promise<(Standing & { ladder: string; season: number })[]>;
  /** Newest first, and so starting with the current one. */
  seasons(ladder: string, page?: Page): Promise<Season[]>;
  ladder(ladder: string, page?: Page & InSeason): Promise<Standing[]>;
  standing(ladder: string, playerId: string, options?: InSeason): Promise<Standing>;
  ladderAround(ladder: string, playerId: string, options?: InSeason & { limit?: number }): Promise<Standing[]>;
  ratingHistory(ladder: string, playerId: string, page?: Page): Promise<RatingChange[]>;
  /** The player's rated matches that did not count in full, with the reasons. */
  matchRatings(matchId: string): Promise<MatchRatings>;
  uncountedMatches(ladder: string, playerId: string, page?: Page): Promise<UncountedMatch[]>;
  factions(ladder: string, page?: Page & InSeason): Promise<Tally[]>;

  /** The player's inbox, or a game's board's. Newest first. */
  notices(options?: Page & { board?: string }): Promise<Notice[]>;
  /** Each new notice of that inbox, or each after the one with the id `after`. */
  follow(options?: { board?: string; after?: number }): Promise<Notices>;

  /** The player's documents that this client may read. */
  playerData(game: string, playerId: string): Promise<PlayerDocument[]>;
  getDocument<Value = Fields>(game: string, playerId: string, document: string): Promise<PlayerDocument<Value>>;
  /** Replaces one of the player's own documents. With `ifVersion`, it is refused if another write came first. */
  putDocument<Value extends object = Fields>(
    game: string,
    playerId: string,
    document: string,
    value: Value,
    options?: { ifVersion?: number },
  ): Promise<PlayerDocument<Value>>;

  /** A client that is given the key's `token` acts for this player in one match. */
  mintKey(options?: { expiresInMs?: number }): Promise<SessionKey & { token: string }>;
  sessionKeys(page?: Page): Promise<SessionKey[]>;
  revokeKey(keyId: string): Promise<void>;

  /** Ends every watch and call, so that Node can exit. */
  close(): void;
}
