extends "scenario.gd"
## Scenarios for a healthy cluster.


func two_players_are_paired_and_play_to_the_end_while_the_game_is_paused() -> void:
	paused = true
	Engine.time_scale = 0
	var ann := await player("Ann")
	var bob := await player("Bob")
	same((await ann.find_match("tictactoe", {}, {"versions": [9]})).code, "unsupported_version")
	var search := start(ann.find_match.bind("tictactoe"))
	ann.cancel_search()
	same((await filled(search))[0].code, "cancelled")

	search = start(ann.find_match.bind("tictactoe", {}, {"versions": [1]}))
	var found: Dictionary = value_of(await bob.find_match("tictactoe"))
	same(value_of((await filled(search))[0]).id, found.id)
	var seated := [ann, bob] if found.seats[0].name == "Ann" else [bob, ann]
	var watches := [seated[0].watch(found.id), seated[1].watch(found.id)]
	var inbox: TurnkeepInbox = seated[1].follow()
	var notices := collect(inbox.received)
	value_of(await inbox.started())
	var spectator := TurnkeepClient.new(given.urls)
	var seen := collect(spectator.watch(found.id).changed)
	await filled(seen)
	for cell: float in [0, 3, 1, 4, 2]:
		var watch: TurnkeepWatch = watches[int(cell >= 3)]
		value_of(await watch.until(func(latest: Dictionary) -> bool: return latest.view.turn == int(cell >= 3)))
		value_of(await watch.command("mark", {"cell": cell}))
	while seen[-1].status != "ended":
		await process_frame
	same(seen[-1], value_of(await ann.get_match(found.id)))
	same(seen[-1].places, [1, 2])
	same(seen[0].view.cells.count(null), 9)
	while not notices.any(func(notice: Dictionary) -> bool: return notice.kind == "ended"):
		await inbox.received
	same(value_of(await ann.rematch(found.id)).game, "tictactoe")

	var board := bob.follow_board("chess")
	var posts := collect(board.received)
	value_of(await board.started())
	var challenge: Dictionary = value_of(await ann.create_match("chess"))
	same([(await filled(posts))[0].change, posts[0]["match"]], ["posted", challenge.id])


func accounts_and_any_route() -> void:
	var ann := TurnkeepClient.new([given.dead_url, " %s/ " % given.urls[0].trim_prefix("http://")])
	var id: String = value_of(await ann.sign_up(given.name, "correct horse")).id
	var saved := ann.token
	same(value_of(await ann.request("get", "/v1/games", null, {"query": {"limit": 1}})).items.size(), 1)
	same("turnkeep" in value_of(await ann.request("GET", "/docs", null, {"text": true})).to_lower(), true)
	same((await ann.request("GET", "/docs")).code, "bad_response")
	var watch := ann.watch(value_of(await ann.create_match("trial")).id)
	value_of(await watch.started())
	value_of(await ann.sign_out())
	same(watch.failure != null, true)
	same((await ann.me()).code, "unauthenticated")
	ann.token = saved + "\n"
	same((await ann.me()).code, "invalid_token")
	same((await ann.command(watch.latest.id, "roll")).code, "invalid_token")
	same(value_of(await ann.sign_in(given.name, "correct horse")).id, id)
	same(value_of(await ann.command(watch.latest.id, "roll")), 2)


func values_keep_their_types_and_text() -> void:
	var ann := await player("Ann")
	var id: String = value_of(await ann.create_match("trial", {}, {"command_id": "é"})).id
	same(value_of(await ann.create_match("trial", {}, {"command_id": "é"})).id, id)
	var watch := ann.watch(id)
	var events := collect(watch.event_received)
	value_of(await watch.started())
	var text := '12 "3" \\v \u000b\u0001\n é😀'
	same(value_of(await watch.command("hide", {text = text})).view.secret, text)
	same(events.map(func(event: Dictionary) -> String: return event.type), ["hidden", "receipt"])
	same(events[0].seat, 0)
	same(watch.latest.view.scores.is_read_only(), true)
	for index in 4:
		value_of(await watch.command("note", {"text": str(index).repeat(60_000)}))
	same(value_of(await ann.query(id, "peek", {"text": "3"})).note.length(), 60_000)
	var again := TurnkeepClient.new(given.urls, ann.token)
	var large := again.watch(id)
	value_of(await large.started())
	same(large.latest, value_of(await again.get_match(id)))
	var json := preload("res://addons/turnkeep/internal/json.gd")
	same(json.decode("[1, 1.0, -2e3, 1E+2, 99999999999999999999]"), [1, 1.0, -2000.0, 100.0, 1e20])


func mistakes_are_refused_by_name() -> void:
	var ann := await player("Ann")
	var id: String = value_of(await ann.create_match("trial")).id
	var vector := await ann.command(id, "note", {"text": Vector2i(1, 2)})
	same(str(vector), "invalid_json: JSON cannot hold the Vector2i (1, 2).")
	same((await ann.command(id, "wind", {"ms": NAN})).code, "invalid_json")
	same((await ann.command(id, "note", {"text": "é".repeat(40_000)})).code, "too_large")
	same((await ann.command(id, "roll", {}, {"ifseq": 1})).code, "invalid_request")
	same((await ann.command(id, "roll", {}, {"command_id": ""})).code, "invalid_request")
	same((await ann.command(id, "roll", {}, {"if_seq": 7})).status, 409)
	same((await ann.command(id, "misbehave", {"text": "refuse"})).code, "changed_my_mind")
	same((await ann.command("nonsense", "roll")).code, "unknown_match")
	same((await filled(collect(ann.watch("nonsense").failed)))[0].code, "unknown_match")
	same((await ann.watch("a".repeat(16)).failed).code, "unknown_match")
	for bad: String in ["", ".", "..", "a/b"]:
		same((await ann.get_match(bad)).detail.begins_with("An id or a name in /v1/matches/"), true)
		same((await ann.parties.leave(bad)).code, "invalid_request")
	same((await ann.request("GET", "v1/games")).code, "invalid_request")
	same((await TurnkeepClient.new("ftp://127.0.0.1").me()).code, "invalid_request")
	same((await TurnkeepClient.new([]).watch(id).started()).code, "invalid_request")
	var lost := TurnkeepClient.new(given.dead_url)
	lost.patience_ms = 50
	same((await lost.me()).code, "unavailable")
	same((await lost.command(id, "roll")).code, "unavailable")
	same((await lost.watch(id).started()).code, "unavailable")


func closing_ends_only_what_was_closed() -> void:
	var ann := await player("Ann")
	var id: String = value_of(await ann.create_match("trial")).id
	var first := ann.watch(id)
	value_of(await first.started())
	var second := ann.watch(id)
	same((await second.changed).seq, 1)
	var never := func(_latest: Dictionary) -> bool: return false
	same((await second.until(never, 10)).code, "timeout")
	first.close()
	same(value_of(await second.command("roll")).seq, 2)
	same(first.latest.seq, 1)
	var waiting := [second.until.bind(never), ann.command.bind(id, "roll"), ann.me].map(start)
	ann.close()
	for results: Array in waiting:
		same((await filled(results))[0].code, "closed")
	same(ann.connection_state, "disconnected")

	var dropped := TurnkeepClient.new(given.urls, ann.token)
	value_of(await dropped.watch(id).started())
	var connection: WeakRef = weakref(dropped._connection)
	await process_frame
	dropped = null
	same(connection.get_ref(), null)


func a_swiss_is_followed_played_and_exported() -> void:
	var ann := await player("Ann")
	var bob := await player("Bob")
	var terms := {"name": "Cup", "game": "chess", "format": "swiss", "rounds": 1, "break_s": 0}
	var id: String = value_of(await ann.tournaments.create(terms)).id
	var inbox := bob.follow_tournament(id)
	var updates := collect(inbox.received)
	value_of(await ann.tournaments.join(id))
	value_of(await bob.tournaments.join(id))
	value_of(await ann.tournaments.start(id))
	while updates.is_empty() or updates[-1].matches.is_empty():
		await inbox.received
	value_of(await bob.command(updates[-1].matches[0].id, "resign"))
	while updates[-1].tournament.status != "ended":
		await inbox.received
	same(value_of(await bob.tournaments.standings(id, {"limit": 1}))[0].name, "Ann")
	same(value_of(await bob.tournaments.export(id, "pgn")).count('[Event "Cup"]'), 1)
	value_of(await ann.tournaments.correct(id, 0, null))
	same(value_of(await bob.tournaments.matches(id, {"round": 1})).items[0].status, "void")


func a_party_chats_queues_and_counts_down() -> void:
	var ann := await player("Ann")
	var bob := await player("Bob")
	var notices := collect(bob.follow(0).received)
	same(value_of(await ann.parties.mine()), null)
	var party: String = value_of(await ann.parties.create(4)).id
	var changes := ann.follow_party(party)
	var parties := collect(changes.received)
	value_of(await ann.parties.invite(party, value_of(await bob.me()).id))
	value_of(await bob.parties.join((await filled(notices))[0].party))
	while parties.is_empty() or parties[-1].members.size() < 2:
		await changes.received
	value_of(await bob.parties.choose(party, "table", {"deck": "red"}))
	value_of(await bob.parties.say(party, "hello"))
	var chat := ann.follow_chat(party)
	same((await chat.received).text, "hello")

	var options := {"most": 2, "rated": false, "bank_ms": 600_000}
	var search := start(ann.find_match.bind("table", options, {"party": party}))
	var id: String = value_of(await bob.wait_for_match((await filled(notices, 2))[1].ticket)).id
	same(value_of((await filled(search))[0]).id, id)
	var watch := bob.watch(id)
	value_of(await watch.started())
	same(watch.latest.view.deck, "red")
	same(watch.time_left_ms(0) > 540_000 and watch.time_left_ms(0) <= 601_000, true)
	same([watch.time_left_ms(1), watch.time_left_ms(2)], [600_000, -1])
	var failures := collect(chat.failed)
	var bobs_id: String = value_of(await bob.me()).id
	same(value_of(await ann.parties.promote(party, bobs_id)).leader, bobs_id)
	same(value_of(await bob.parties.remove(party, value_of(await ann.me()).id)).members.size(), 1)
	same((await filled(failures))[0].code, "not_in_party")
	value_of(await bob.parties.leave(party))
	same(value_of(await bob.parties.mine()), null)


func a_match_goes_on_while_tokens_end_and_a_ban_passes() -> void:
	var ann := await player("Ann")
	var server := TurnkeepClient.new(given.urls, given.server_key)
	var path: String = "/v1/server/players/" + value_of(await ann.me()).id
	var id: String = value_of(await ann.create_match("trial")).id
	var minted := []
	var mint := func() -> String:
		var life_ms := 400 if minted.size() == 1 else 600_000
		var answer := await server.request("POST", path + "/tokens", {"expires_in_ms": life_ms})
		minted.append(value_of(answer).token)
		# The first call fails, as if the back end were restarting.
		return minted[-1] if minted.size() > 1 else ""
	var renewing := TurnkeepClient.new(given.urls, mint)
	var watch := renewing.watch(id)
	var seq := 1
	while minted.size() < 3 or (await TurnkeepClient.new(given.urls, minted[1]).me()).ok:
		seq += 1
		same(value_of(await watch.command("roll")).seq, seq)
	value_of(await TurnkeepClient.new(given.urls, renewing.token).sign_out())
	value_of(await renewing.me())
	same(value_of(await watch.command("roll")).seq, seq + 1)
	renewing.close()
	var wrong := TurnkeepClient.new(given.urls, func() -> String: return "tk_wrong")
	same([(await wrong.me()).code, (await wrong.command(id, "roll")).code], ["invalid_token", "invalid_token"])

	var own := ann.watch(id)
	value_of(await own.started())
	var failures := collect(own.failed)
	value_of(await server.request("POST", path + "/ban", {"reason": "spam"}))
	same([(await filled(failures))[0].code, failures[0].reason], ["banned", "spam"])
	value_of(await server.request("DELETE", path + "/ban"))
	value_of(await ann.watch(id).started())
