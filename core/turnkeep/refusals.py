"""A refusal is a stable code with a sentence for people. It always means that nothing changed.

The exception is `unavailable`, which means "not known yet": the sender retries with the same id.
"""

from pydantic import ValidationError

RULES_STATUS = 409

# A code that is not listed here is a game's own, and has RULES_STATUS. The manual's table is built from these lines.
STATUS_BY_CODE = {
    "unauthenticated": 401,  # No token was sent.
    "invalid_token": 401,  # The token is unknown, expired or signed out.
    "invalid_id_token": 401,  # The ID token fails the check that `detail` names.
    "invalid_code": 401,  # The OpenID provider gave no authorization code, or refused it.
    "wrong_credentials": 401,  # The name or the password is wrong.
    "banned": 403,  # The player is banned. It has any `reason` and `until_ms`.
    "muted": 403,  # The player may not chat. It has any `reason` and `until_ms`.
    "not_seated": 403,  # You have no seat in the match.
    "reserved": 403,  # The match is reserved for other players.
    "removed": 403,  # The match's creator, the party's leader or an organiser has removed the player.
    "blocked": 403,  # One of the players has blocked the other.
    "creator_only": 403,  # Only the match's creator can send this.
    "not_challenged": 403,  # Only a match's `opponent`, or a player whom it invited, can decline it.
    "not_in_party": 403,  # You, or the player whom you named, are not a member of the party.
    "leader_only": 403,  # Only the party's leader can do this.
    "organiser_only": 403,  # Only the tournament's creator, or a server, can do this.
    "not_invited": 403,  # The tournament is by invitation.
    "rating_out_of_range": 403,  # The tournament is for other ratings.
    "server_only": 403,  # This needs the server key.
    "owner_only": 403,  # Only the player whose document it is can do this.
    "players_only": 403,  # A server cannot send this command.
    "key_bound": 403,  # The session key is bound to the match that `detail` names.
    "key_not_allowed": 403,  # This needs the player's own token.
    "minted_token": 403,  # A token that a server minted cannot set a password or change identities.
    "sign_up_off": 403,  # The gateway runs with `--sign-up off`.
    "guests_off": 403,  # The gateway runs with `--guests off`.
    "not_found": 404,  # There is no such route or export.
    "unknown_game": 404,
    "unknown_match": 404,
    "unknown_command": 404,
    "unknown_player": 404,
    "unknown_seq": 404,  # The match has had no such `seq`.
    "unknown_query": 404,
    "unknown_ladder": 404,
    "unknown_season": 404,  # The ladder has not reached this season.
    "unknown_document": 404,  # The game's player data has no such document.
    "unknown_result": 404,  # The result is not, or no longer, among the player's unapplied ones.
    "unknown_line": 404,  # The chat room has no such line, or no longer keeps it.
    "unknown_report": 404,
    "unknown_key": 404,
    "unknown_session": 404,
    "unknown_provider": 404,  # No such OpenID provider is configured, or it has no code flow.
    "unknown_identity": 404,
    "unknown_ticket": 404,  # It is not yours, or was settled over an hour ago.
    "unknown_party": 404,  # There is no such party, or it has ended.
    "unknown_tournament": 404,
    "unknown_series": 404,
    "unknown_pairing": 404,  # The tournament has no match with this number.
    "damaged_link": 404,  # A correspondence link was edited.
    "method_not_allowed": 405,
    "name_taken": 409,  # The name is, or looks like, an account's, a bot's or a reserved one.
    "identity_taken": 409,  # Another player has the identity or the external id.
    "already_linked": 409,  # The player has another external id.
    "last_sign_in": 409,  # Without this identity the player could not sign in.
    "email_off": 409,  # No job runner has `--smtp`.
    "email_full": 409,  # Over `PLAYERS_PER_EMAIL`.
    "too_many_identities": 409,  # Over `IDENTITIES_PER_PLAYER`.
    "id_reused": 409,  # The id was used for other content, or created a match that is long over.
    "stale_seq": 409,  # The match is not at `if_seq`.
    "stale_version": 409,  # The document is not at `if_version`.
    "change_failed": 409,  # What is added has another type than the document's field, or the sum is too large.
    "not_started": 409,  # A seat is still free.
    "already_started": 409,
    "match_ended": 409,
    "match_full": 409,
    "team_full": 409,
    "no_teams": 409,  # The chat room `team` needs a match with teams.
    "party_full": 409,
    "already_in_party": 409,  # The player whom you invited is a member.
    "seat_taken": 409,
    "creator_stays": 409,  # The creator cannot leave or be removed, only abort.
    "too_few_players": 409,  # The game does not allow a table of this size.
    "uneven_teams": 409,  # At a table of this size, a team would have too many players.
    "not_your_turn": 409,
    "handed_to_bot": 409,  # A bot plays your seat, and the game does not give it back.
    "forfeited": 409,  # You lost your seat in this match by a ban, or by not moving in a tournament.
    "no_stand_in": 409,  # No bot stands in for you.
    "cursor_expired": 409,  # The results feed no longer has the result after this cursor.
    "expired": 409,  # The challenge can no longer be accepted.
    "too_many_keys": 409,  # Over `SESSION_KEYS_PER_PLAYER`.
    "already_reported": 409,
    "too_many_reports": 409,  # Over `REPORTS_PER_DAY` or `OPEN_REPORTS`.
    "already_seated": 409,
    "already_authenticated": 409,  # The socket already has another token.
    "too_many_commands": 409,  # Over `COMMANDS_PER_PLAYER_PER_MATCH`.
    "too_many_watches": 409,  # Over `WATCHES_PER_SOCKET`.
    "already_paired": 409,  # The ticket that this one would replace has just been paired.
    "already_playing": 409,  # No ticket while your clock runs in a rated real-time match.
    "player_banned": 409,  # The player whom you challenged or invited is banned.
    "push_disabled": 409,  # No job runner sends Web Push.
    "unknown_push_service": 422,  # The endpoint is not at a known push service, nor at a `--push-service`.
    "too_many_blocks": 409,  # Over `BLOCKS_PER_PLAYER`.
    "party_queued": 409,  # Your party is waiting on a ticket, so you cannot have one of your own.
    "not_over": 409,  # A rematch needs a match that was played to its end.
    "too_many_offers": 409,  # Every allowed offer of a rematch, or in chess of a draw or a takeback, is used up.
    "other_terms": 409,  # The rematch on offer has other options than you asked for.
    "unsupported_version": 409,  # None of the `versions` that the client understands is on offer.
    "last_version": 409,  # No other version of the game could take its new matches.
    "version_retired": 409,  # This needs rules that have been removed.
    "too_many_series": 409,  # Over `SERIES`.
    "tournament_full": 409,
    "tournament_ended": 409,
    "already_entered": 409,  # A member of the party is in the tournament with others.
    "not_entered": 409,  # You, or the entrant whom you named, are not in the tournament.
    "too_few_entrants": 409,  # The tournament cannot fill one table yet.
    "starts_by_itself": 409,  # The tournament has a `starts_ms`.
    "result_changed": 409,  # The result to be corrected is not the one that the organiser saw.
    "too_late_to_correct": 409,  # Later matches of the knockout depend on this result.
    "too_many_actions": 409,  # Over `TOURNAMENT_ACTIONS` or `TOURNAMENT_INVITATIONS`.
    "in_tournament": 409,  # A tournament's match does not allow this command.
    "season_ended": 409,  # The `season` has already ended, with another reset.
    "too_many_seasons": 409,  # Over `SEASONS_PER_LADDER` or `LADDERS_WITH_SEASONS`.
    "pool_full": 409,  # Over `TICKETS_PER_POOL`.
    "rules_failed": 409,  # The game's own code failed.
    "invalid_link": 410,  # The mailed link has expired, has been used, or is not complete.
    "too_large": 413,  # Over `MESSAGE_BYTES`.
    "document_too_large": 413,  # Over `PLAYER_DOCUMENT_BYTES`.
    "invalid_json": 422,  # It is not a JSON object, or is nested too deeply.
    "invalid_request": 422,  # A field of the request or message is wrong.
    "invalid_params": 422,  # The command's params are wrong.
    "invalid_options": 422,  # The match's options are wrong.
    "text_refused": 422,  # The studio's filter refused the name or the chat line.
    "invalid_setup": 422,  # The secret set-up is wrong.
    "party_too_large": 422,  # The party has more members than a team, or the table, has seats.
    "party_in_rated_match": 422,  # A party cannot queue for a rated match that has no teams.
    "wrong_party_size": 422,  # A tournament takes whole teams, or in a game without teams single players.
    "wrong_player_count": 422,  # A server must fill every seat.
    "rate_limited": 429,
    "mailbox_full": 429,  # Too many requests wait for one match, pool, party or tournament.
    "too_many_open_matches": 429,  # Over `OPEN_MATCHES_PER_PLAYER`.
    "too_many_challenges": 429,  # Over `CHALLENGES_PER_SENDER` or `CHALLENGES_PER_PAIR`.
    "too_many_tournaments": 429,  # Over `TOURNAMENTS_PER_DAY`.
    "too_many_aborts": 429,  # Over `FREE_ABORTS`, so the next ticket must wait.
    "internal_error": 500,  # A server fault. Resending will not help, and a command may have been applied.
    "unavailable": 503,  # Redis, a worker or the archive did not answer.
    "filter_failed": 503,  # The studio's filter raised, or took too long.
    "provider_unavailable": 503,  # The OpenID provider did not answer, or not as the standard says.
    "no_new_matches": 503,  # An operator has stopped new matches.
    "storage_full": 503,  # Redis is over 90% full, and takes no new match or player.
}

_DETAIL_CHARS = 2000
_MAX_RETRY_MS = 2**31
_QUOTED_CHARS = 40
_MAX_LISTED_ERRORS = 5


class Refused(Exception):
    """Raise it from a handler to refuse a command. Only the sender sees `detail`."""

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        retry_after_ms: int | None = None,
        reason: str | None = None,
        until_ms: int | None = None,
    ) -> None:
        super().__init__(f"{code}: {detail}")
        self.code = _sanitized(code)
        self.detail = _sanitized(detail)
        self.status = STATUS_BY_CODE.get(self.code, RULES_STATUS)
        # Those of a ban or a mute, if it has them.
        self.reason, self.until_ms = reason, until_ms
        if retry_after_ms is None and self.status in (429, 503):
            retry_after_ms = 250
        self.retry_after_ms = None if retry_after_ms is None else min(max(int(retry_after_ms), 0), _MAX_RETRY_MS)

    @property
    def terms(self) -> dict[str, object]:
        """The further fields of a ban's or a mute's refusal."""
        return {name: value for name, value in (("reason", self.reason), ("until_ms", self.until_ms)) if value}


def _sanitized(text: object) -> str:
    """Games make refusals too, and whatever they pass must be encodable for a client."""
    return str(text)[:_DETAIL_CHARS].encode(errors="replace").decode()


def unknown_match(match_id: str) -> Refused:
    return Refused("unknown_match", f"There is no match {quoted(match_id)}.")


PARKED = "This match cannot be run at present."
UNDECIDED = "A timer is due, and an earlier move may still beat it. Send this again shortly."


def parked() -> Refused:
    return Refused("unavailable", PARKED, retry_after_ms=5000)


def match_ended() -> Refused:
    return Refused("match_ended", "The match is over.")


def id_reused(created_id: str) -> Refused:
    return Refused("id_reused", f"This id created {created_id}, which is over.")


def created_by_servers(game_name: str) -> Refused:
    return Refused("server_only", f"Only a server creates matches of {game_name}.")


def invalid_token() -> Refused:
    return Refused("invalid_token", "This token is unknown, expired or signed out.")


def key_bound(match_id: str) -> Refused:
    return Refused("key_bound", f"This session key is bound to match {match_id}.")


def key_not_allowed() -> Refused:
    return Refused("key_not_allowed", "A session key acts in its match only. Use the player's own token.")


def quoted(text: str) -> str:
    """A client's text, shortened and escaped for use in a `detail`."""
    return repr(text if len(text) <= _QUOTED_CHARS else text[:_QUOTED_CHARS] + "…")


def describe_error(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    path = ".".join(str(part)[:_QUOTED_CHARS] for part in location)
    return f"{path}: {message}" if path else message


def describe_errors(error: ValidationError) -> str:
    """Names each field and its error, and leaves out the values, which may be secret."""
    return "; ".join(describe_error(item["loc"], item["msg"]) for item in error.errors()[:_MAX_LISTED_ERRORS])
