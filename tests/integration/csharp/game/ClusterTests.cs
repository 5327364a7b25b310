using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;
using Turnkeep;
using Turnkeep.Games.Tricks;

static class ClusterTests
{
    static readonly Options OneTrick = new() { Cards = 1, Rated = false };

    public static async Task FourPlayersArePairedAndPlayAWholeMatchWithGeneratedTypes(string url)
    {
        var winners = await Task.WhenAll(new[] { "Ann", "Bob", "Cy", "Di" }.Select(name => PlayTricks(url, name)));
        Expect.Equal(3, winners[0].Count);
        foreach (var seen in winners) Expect.Equal(winners[0], seen);
    }

    public static async Task ASwissIsFollowedPlayedAndExported(string url)
    {
        using Client ann = await Guest(url, "Ann"), bob = await Guest(url, "Bob");
        var terms = new { name = "Cup", game = "chess", format = "swiss", rounds = 1, break_s = 0 };
        var id = (await ann.Tournaments.CreateAsync(terms)).Id;
        using var updates = await bob.Tournaments.FollowAsync(id);
        var annId = (await ann.Tournaments.JoinAsync(id)).You!.PlayerId;
        await bob.Tournaments.JoinAsync(id);
        await ann.Tournaments.StartAsync(id);
        while ((await updates.NextAsync())!.Matches.Count == 0) { }
        var match = (await bob.Tournaments.MatchesAsync(id, round: 1, onlyPlaying: true)).Items[0];
        await bob.CommandAsync(match.Id, "resign");
        while ((await updates.NextAsync())!.Tournament.Status != TournamentStatus.Ended) { }
        Expect.Equal(new[] { "Ann", "Bob" }, (await bob.Tournaments.StandingsAsync(id)).Select(each => each.Name));
        Expect.Equal(true, (await bob.Tournaments.ExportAsync(id, "pgn")).StartsWith("[Event \"Cup\"]"));
        await ann.Tournaments.CorrectAsync(id, match.Number, new[] { 1, 1 });
        Expect.Equal(0.5, (await bob.Tournaments.StandingAsync(id, annId)).Points);
        await ann.Tournaments.CorrectAsync(id, match.Number, null, (await bob.Tournaments.MatchesAsync(id)).Items[0].Revision);
        Expect.Equal("void", (await bob.Tournaments.MatchesAsync(id)).Items[0].Status);
        Expect.Equal(id, (await bob.Tournaments.OfPlayerAsync(annId))[0].Id);
    }

    public static async Task APartyChatsAndQueuesAsOne(string url)
    {
        using Client ann = await Guest(url, "Ann"), bob = await Guest(url, "Bob"),
            cy = await Guest(url, "Cy"), di = await Guest(url, "Di");
        var bobId = (await bob.MeAsync()).Id;
        using var notices = await bob.FollowAsync();
        Expect.Equal(null, await ann.Parties.MineAsync());
        var party = await ann.Parties.CreateAsync(maxSize: 3);
        using var changes = await ann.Parties.FollowAsync(party.Id);
        await ann.Parties.InviteAsync(party.Id, bobId);
        await bob.Parties.JoinAsync((await notices.NextAsync())!.PartyId!);
        await foreach (var each in changes)
            if (each.Members.Select(member => member.Name).SequenceEqual(new[] { "Ann", "Bob" })) break;
        Expect.Equal("party_invite", (await bob.NoticesAsync())[0].Kind);

        await ann.Parties.SayAsync(party.Id, "Привет 😀");
        using var chat = await bob.FollowChatAsync(party.Id);
        Expect.Equal("Привет 😀", (await chat.NextAsync())!.Text);
        var chosen = await bob.Parties.ChooseAsync(party.Id, Game.Name, new Options { Charm = OptionsCharm.Steady });
        Expect.Equal("steady", chosen.Options[Game.Name]["charm"]);

        var queued = ann.FindMatchAsync(Game.Name, OneTrick, partyId: party.Id);
        var waiting = bob.WaitForMatchAsync((await notices.NextAsync())!.TicketId!);
        var matches = await Task.WhenAll(
            queued, waiting, cy.FindMatchAsync(Game.Name, OneTrick), di.FindMatchAsync(Game.Name, OneTrick));
        Expect.Equal(1, matches.Select(match => match.Id).Distinct().Count());

        Expect.Equal(bobId, (await ann.Parties.PromoteAsync(party.Id, bobId)).LeaderId);
        await bob.Parties.RemoveAsync(party.Id, (await ann.MeAsync()).Id);
        await Expect.Refused("not_in_party", async () => { await foreach (var _ in changes) { } });
        await bob.Parties.LeaveAsync(party.Id);
        Expect.Equal(null, await bob.Parties.MineAsync());
    }

    public static async Task CancellingDeletesTheTicket(string url)
    {
        using var ann = await Guest(url, "Ann");
        using var cancel = new CancellationTokenSource();
        var finding = ann.FindMatchAsync("tictactoe", cancel: cancel.Token);
        while (!await IsWaiting(ann)) await Task.Delay(10);
        cancel.Cancel();
        await Expect.Throws<OperationCanceledException>(() => finding);
        Expect.Equal(false, await IsWaiting(ann));
    }

    public static async Task AfterACutItResumesWatchesAndChatAndSendsWhatWaited(string url)
    {
        var relay = new Relay(url);
        using Client ann = await Guest(relay.Url, "Ann"), bob = await Guest(url, "Bob");
        var states = new List<ConnectionState>();
        ann.ConnectionStateChanged += states.Add;
        var id = (await ann.CreateMatchAsync("tictactoe")).Id;
        var watch = await ann.WatchAsync(id);
        var seqs = new List<long>();
        watch.Subscribe(update => seqs.Add(update.Match.Seq));
        using var chat = await ann.FollowChatAsync(id);
        await ann.SayAsync(id, "one");
        Expect.Equal("one", (await chat.NextAsync())!.Text);
        while (ann.ConnectionState != ConnectionState.Connected) await Task.Delay(10);

        relay.Cut();
        await bob.CommandAsync(id, "join");
        await bob.SayAsync(id, "two");
        var marking = watch.CommandAsync("mark", new { cell = 4 });
        relay.IsDown = false;

        Expect.Equal(0, (await marking).View["cells"][4]);
        Expect.Equal("two", (await chat.NextAsync())!.Text);
        Expect.Equal(new[] { 1, 2, 3 }, seqs.Distinct());
        while (ann.ConnectionState != ConnectionState.Connected) await Task.Delay(10);
        Expect.Equal(new[] { "Connecting", "Connected", "Connecting", "Connected" }, states);
    }

    public static async Task EachCallCarriesItsCallersTraceparent(string url)
    {
        var relay = new Relay(url);
        var current = new AsyncLocal<string> { Value = "first\nInjected: header" };
        using var ann = new Client(relay.Url, new ClientOptions { Traceparent = () => current.Value });
        await ann.SignUpAsync("Ann");
        var request = current.Value = $"00-{Guid.NewGuid():N}-00f067aa0ba902b7-01";
        var id = (await ann.CreateMatchAsync("tictactoe")).Id;
        var command = current.Value = $"00-{Guid.NewGuid():N}-00f067aa0ba902b7-01";
        await Expect.Throws<RefusedException>(() => ann.CommandAsync(id, "join"));
        Expect.Equal(false, relay.HasCarried("Injected: header"));
        Expect.Equal(true, relay.HasCarried($"traceparent: {request}"));
        Expect.Equal(true, relay.HasCarried($"\"traceparent\":\"{command}\""));
    }

    public static async Task AnAccountSignsInAndOutAndItsTokenIsKept(string url)
    {
        using var first = new Client($" {url.Substring("http://".Length)}/ ");
        var name = "Eve" + Guid.NewGuid().ToString("N").Substring(0, 8);
        var eve = await first.SignUpAsync(name, "a long password");
        using var kept = new Client(url, new ClientOptions { Token = first.Token + "\n" });
        Expect.Equal(eve.Id, (await kept.MeAsync()).Id);
        Expect.Equal(false, eve.ToString().Contains(first.Token));
        await first.SignOutAsync();
        await Expect.Refused("invalid_token", kept.MeAsync);
        await Expect.Refused("invalid_token", () => kept.FollowAsync());
        Expect.Equal(eve.Id, (await kept.SignInAsync(name, "a long password")).Id);
        (await kept.FollowAsync()).Dispose();
    }

    public static async Task MistakesAreRefusedByName(string url)
    {
        using var ann = await Guest(url, "Ann");
        await Expect.Refused("unsupported_version", () => ann.CreateMatchAsync(Game.Name, versions: new[] { 9L }));
        await Expect.Refused("unsupported_version", () => ann.FindMatchAsync(Game.Name, versions: new[] { 9L }));
        var id = (await ann.CreateMatchAsync("tictactoe", commandId: "once")).Id;
        Expect.Equal(id, (await ann.CreateMatchAsync("tictactoe", commandId: "once")).Id);
        await Expect.Refused("unknown_command", () => ann.CommandAsync(id, new BidCommand(1)));
        await Expect.Refused("unknown_match", () => ann.WatchAsync("aaaaaaaaaaaaaaaa"));
        await Expect.Refused("unknown_match", () => ann.CommandAsync("no id", "join"));
        await Expect.Refused("too_large", () => ann.CommandAsync(id, "mark", new { cell = new string('я', 40_000) }));
        await Expect.Refused("invalid_json", () => ann.SayAsync(id, "😀".Substring(0, 1)));
        foreach (var bad in new[] { "", ".", "..", "a/b" })
            await Expect.Throws<ArgumentException>(() => ann.GetMatchAsync(bad));
        Expect.Fails<ArgumentException>(() => new Client("ftp://127.0.0.1"));
    }

    public static async Task ItFailsOverAndGivesUpWhenNoGatewayAnswers(string url)
    {
        var dead = new Relay(url) { IsDown = true };
        using var ann = new Client(new[] { dead.Url, url });
        await ann.SignUpAsync("Ann");
        using var stuck = new Client(dead.Url, new ClientOptions { Patience = TimeSpan.FromMilliseconds(100) });
        await Expect.Refused("unavailable", stuck.MeAsync);
        await Expect.Refused("unavailable", () => stuck.CommandAsync("aaaaaaaaaaaaaaaa", "join"));
    }

    public static async Task AListenersExceptionReachesTheEngineAndStopsNothing(string url)
    {
        using Client ann = await Guest(url, "Ann"), bob = await Guest(url, "Bob");
        var id = (await ann.CreateMatchAsync("tictactoe")).Id;
        Watch watch = await ann.WatchAsync(id), other = await ann.WatchAsync(id);
        watch.Subscribe(_ => throw new NotImplementedException());
        other.Dispose();
        await bob.CommandAsync(id, "join");
        await watch.CommandAsync("mark", new { cell = 0 });
        await Task.Yield();
        Expect.Equal(3, Program.Unhandled.RemoveAll(error => error is NotImplementedException));
        Expect.Equal(1, other.Match.Seq);
    }

    public static async Task DisposingEndsEveryWait(string url)
    {
        var ann = await Guest(url, "Ann");
        var watch = await ann.WatchAsync((await ann.CreateMatchAsync("tictactoe")).Id);
        var notice = (await ann.FollowAsync()).NextAsync();
        var waits = new Task[] { watch.UntilAsync(_ => false), ann.FindMatchAsync(Game.Name) };
        ann.Dispose();
        foreach (var wait in waits) await Expect.Refused("closed", () => wait);
        Expect.Equal(null, await notice);
        await Expect.Refused("closed", ann.MeAsync);
    }

    public static Task ItNeedsNoContextAndKeepsTheOrderOfCommands(string url) => Task.Run(async () =>
    {
        using Client ann = await Guest(url, "Ann"), bob = await Guest(url, "Bob");
        var id = (await ann.CreateMatchAsync("tictactoe")).Id;
        var joining = bob.CommandAsync(id, "join");
        await Expect.Refused("not_your_turn", () => bob.CommandAsync(id, "mark", new { cell = 0 }));
        Expect.Equal(2, await joining);
        Expect.Equal(9, (await ann.QueryAsync(id, "legal"))["items"].Items.Count);
        Expect.Equal(MatchStatus.Open, (await ann.GetMatchAsync(id, at: 1)).Status);
        Expect.Equal(id, JsonValue.Parse(await ann.GetTextAsync($"/v1/matches/{id}"))["id"]);
    });

    static async Task<List<long>> PlayTricks(string url, string name)
    {
        using var client = await Guest(url, name);
        var me = await client.MeAsync();
        var found = await client.FindMatchAsync(Game.Name, new Options { Cards = 2 }, new[] { Game.RulesVersion });
        using var watch = await client.WatchAsync(found.Id);
        var seat = found.SeatOf(me.Id)!.Value;
        var winners = new List<long>();
        watch.Subscribe(update =>
        {
            Expect.Equal(true, Program.IsOnMainThread && SynchronizationContext.Current is Program);
            winners.AddRange(
                update.Events.Select(each => each.As(Game.Events)).OfType<TrickEvent>().Select(trick => trick.Winner));
        });
        bool IsDue(Match match) => match.Status == MatchStatus.Ended || match.View.As<View>().ToMove.Contains(seat);
        while (await watch.UntilAsync(IsDue) is { Status: MatchStatus.Running } match)
        {
            var view = match.View.As<View>();
            var card = view.Hand!.OrderBy(each => view.Trick.Count == 0 || each[1] != view.Trick[0][1]).First();
            Expect.Equal(true, watch.TimeLeftMs(seat) > 0);
            await watch.CommandAsync(view.Bidding ? new BidCommand(tricks: 1) : (ICommand)new PlayCommand(card));
        }
        var stored = await client.GetMatchAsync(found.Id);
        Expect.Equal(stored.Places!, watch.Match.Places);
        Expect.Equal(stored.View.As<View>(), watch.Match.View.As<View>());
        if (seat == 0) Expect.Equal(MatchStatus.Open, (await client.RematchAsync(found.Id)).Status);
        return winners;
    }

    static async Task<Client> Guest(string url, string name)
    {
        var client = new Client(url);
        await client.SignUpAsync(name);
        return client;
    }

    static async Task<bool> IsWaiting(Client client) =>
        (await client.RequestAsync(HttpMethod.Get, "/v1/tickets"))["items"].Items
            .Any(ticket => (string?)ticket["status"] == "waiting");
}
