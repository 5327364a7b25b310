#nullable enable
using System;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Turnkeep
{
    /// <summary>One call of the HTTP API. It is encoded at once, so its caller may go on to change the body.</summary>
    sealed class Request
    {
        static readonly UTF8Encoding Strict = new(false, throwOnInvalidBytes: true);

        public readonly HttpMethod Method;
        public readonly string Path;
        public readonly byte[]? Body;
        public readonly string? Key;

        public Request(HttpMethod method, string path, object? body = null, string? key = null)
        {
            if (!path.StartsWith('/')) throw new ArgumentException($"A path starts with a slash, unlike \"{path}\".");
            if (key != null && !Http.FitsHeader(key))
                throw new ArgumentException("An idempotency key is one line of ASCII.");
            (Method, Path) = (method, path);
            Body = body == null ? null : Encode(JsonValue.From(body));
            Key = key ?? (method == HttpMethod.Get ? null : NewId());
        }

        public string? Traceparent { get; set; }

        public static string NewId() => Guid.NewGuid().ToString("N");

        public static string PathOf(params string[] parts) => "/v1/" + string.Join("/", parts.Select(Escaped));

        public static byte[] Encode(JsonValue message)
        {
            try
            {
                return Strict.GetBytes(message.ToString());
            }
            catch (EncoderFallbackException)
            {
                throw new RefusedException("invalid_json", "A string holds half of a surrogate pair.", 422);
            }
        }

        // Each would lead to another route: Uri resolves dots, and the gateway decodes a slash before it routes.
        static string Escaped(string part) =>
            part is null or "" or "." or ".." || part.Contains("/")
                ? throw new ArgumentException($"\"{part}\" is not an id or a name.")
                : Uri.EscapeDataString(part);
    }

    /// <summary>Sends requests, and again under the same key after a transient error.</summary>
    sealed class Http : IDisposable
    {
        // A gateway waits 5 s for a worker before it answers.
        const int AttemptMs = 10_000;

        readonly HttpClient client = new(new HttpClientHandler { UseCookies = false });
        readonly Gateways gateways;
        readonly long patienceMs;
        readonly CancellationToken closing;

        public Http(Gateways gateways, long patienceMs, CancellationToken closing) =>
            (this.gateways, this.patienceMs, this.closing) = (gateways, patienceMs, closing);

        public static bool FitsHeader(string text) => text != "" && text.All(letter => letter is >= ' ' and <= '~');

        public async Task<JsonValue> Json(Request request, Tokens? tokens, CancellationToken cancel = default)
        {
            var text = await Text(request, tokens, cancel);
            if (text == "") return JsonValue.Null;
            return Parsed(text)
                ?? throw new RefusedException("bad_response", $"{request.Path} did not answer in JSON.", 502);
        }

        public async Task<string> Text(Request request, Tokens? tokens, CancellationToken cancel)
        {
            using var stop = CancellationTokenSource.CreateLinkedTokenSource(cancel, closing);
            try
            {
                return await Retry(request, tokens, stop.Token);
            }
            catch (Exception) when (stop.IsCancellationRequested)
            {
                cancel.ThrowIfCancellationRequested();
                throw RefusedException.Closed();
            }
        }

        public void Dispose() => client.Dispose();

        async Task<string> Retry(Request request, Tokens? tokens, CancellationToken stop)
        {
            var deadlineMs = Loop.NowMs + patienceMs;
            for (int failures = 0, renewals = 0; ;)
            {
                stop.ThrowIfCancellationRequested();
                string? token = null;
                var url = gateways.Current;
                try
                {
                    token = tokens == null ? null : await tokens.Get();
                    return await Attempt(url, request, token, stop);
                }
                catch (RefusedException refusal) when (refusal.Code == "invalid_token" && token != null)
                {
                    if (!tokens!.Renew(token, renewals++)) throw;
                }
                catch (RefusedException refusal) when (refusal.IsTransient && !stop.IsCancellationRequested)
                {
                    if (refusal.Code == "unavailable") gateways.FailOverFrom(url);
                    var waitMs = gateways.RetryDelayMs(failures++, refusal);
                    if (Loop.NowMs + waitMs > deadlineMs) throw;
                    await Task.Delay(TimeSpan.FromMilliseconds(waitMs), stop);
                }
            }
        }

        async Task<string> Attempt(string url, Request request, string? token, CancellationToken stop)
        {
            using var attempt = CancellationTokenSource.CreateLinkedTokenSource(stop);
            attempt.CancelAfter(AttemptMs);
            using var message = new HttpRequestMessage(request.Method, url + request.Path);
            message.Headers.ExpectContinue = false;
            if (token != null) message.Headers.TryAddWithoutValidation("Authorization", $"Bearer {token}");
            if (request.Key != null) message.Headers.TryAddWithoutValidation("Idempotency-Key", request.Key);
            if (request.Traceparent is { } trace) message.Headers.TryAddWithoutValidation("traceparent", trace);
            if (request.Body != null)
            {
                message.Content = new ByteArrayContent(request.Body);
                message.Content.Headers.ContentType = new MediaTypeHeaderValue("application/json");
            }
            try
            {
                using var response = await client.SendAsync(message, attempt.Token).ConfigureAwait(false);
                var text = Encoding.UTF8.GetString(await response.Content.ReadAsByteArrayAsync().ConfigureAwait(false));
                return response.IsSuccessStatusCode ? text : throw RefusalIn(url, (int)response.StatusCode, text);
            }
            // Mono throws the last three where .NET throws the first.
            catch (Exception error) when (error is HttpRequestException or OperationCanceledException
                or WebException or IOException or ObjectDisposedException)
            {
                throw RefusedException.Unavailable($"{url} did not answer ({error.GetBaseException().Message}).");
            }
        }

        static RefusedException RefusalIn(string url, int status, string text)
        {
            if (Parsed(text) is { Kind: JsonKind.Object } json
                && json["code"].Kind == JsonKind.String && json["detail"].Kind == JsonKind.String)
                return new RefusedException(json, status);
            // It came from a proxy, or from something that is not a gateway.
            var code = status switch { 429 => "rate_limited", 502 or 503 or 504 => "unavailable", _ => "bad_response" };
            return new RefusedException(code, $"{url} answered {status}.", status);
        }

        static JsonValue? Parsed(string text)
        {
            try
            {
                return JsonValue.Parse(text);
            }
            catch (FormatException)
            {
                return null;
            }
        }
    }
}
