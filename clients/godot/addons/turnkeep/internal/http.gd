extends RefCounted
## HTTP requests that are retried after transient errors. It uses no threads, which a web export may lack.

const Clock = preload("clock.gd")
const Commands = preload("commands.gd")
const Gateways = preload("gateways.gd")
const Json = preload("json.gd")
const Tokens = preload("tokens.gd")

# A gateway waits 5 s for a worker before it answers.
const ATTEMPT_MS = 10_000
const TRACEPARENT_CHARS = 512
const PROXY_CODES = {429: "rate_limited", 502: "unavailable", 503: "unavailable", 504: "unavailable"}
const METHODS = {
	"GET": HTTPClient.METHOD_GET,
	"POST": HTTPClient.METHOD_POST,
	"PUT": HTTPClient.METHOD_PUT,
	"DELETE": HTTPClient.METHOD_DELETE,
}

static var _path := RegEx.create_from_string(r"\A/[!-~]*\z")
# Each would lead to another route: browsers and proxies resolve dots, and the gateway decodes a slash before it routes.
static var _bad_segment := RegEx.create_from_string(r"/\.{0,2}(/|\z)|%2[Ff]")
static var _traceparent := RegEx.create_from_string(r"\A[ -~]{1,%d}\z" % TRACEPARENT_CHARS)

var tokens: Tokens
var patience_ms := 30_000
var traceparent: Callable
## Once set, every request ends with it.
var failure: TurnkeepResult

var _gateways: Gateways


func _init(gateways: Gateways, first_tokens: Tokens) -> void:
	_gateways = gateways
	tokens = first_tokens
	failure = gateways.refusal


static func path_of(parts: Array) -> String:
	return "/v1/" + "/".join(parts.map(func(part: String) -> String: return part.uri_encode()))


## Empty if no header could hold it, since tracing must never fail a call.
func current_traceparent() -> String:
	var value: Variant = traceparent.call() if traceparent.is_valid() else ""
	return value.strip_edges() if value is String and _traceparent.search(value.strip_edges()) else ""


## `more` may have `query`, `command_id`, `text` and `anonymous`.
func request(method: String, path: String, body: Variant = null, more := {}) -> TurnkeepResult:
	if method not in METHODS or not _path.search(path):
		var detail := "%s %s is not a method and an encoded path, such as GET /v1/games." % [method, path]
		return TurnkeepResult.refused("invalid_request", detail, 422)
	if _bad_segment.search(path.get_slice("?", 0)):
		var detail := 'An id or a name in %s is empty, is "." or "..", or has a slash.' % path
		return TurnkeepResult.refused("invalid_request", detail, 422)
	var outgoing := Outgoing.new()
	outgoing.method = METHODS[method]
	outgoing.path = path + _query_string(more.get("query", {}), "&" if "?" in path else "?")
	outgoing.wants_text = more.get("text", false)
	var trace := current_traceparent()
	if trace:
		outgoing.headers.append("traceparent: " + trace)
	if method != "GET":
		var id := Commands.id_from(more)
		if not id.ok:
			return id
		outgoing.headers.append("Idempotency-Key: " + id.value)
	if body != null:
		var encoded := Json.encode(body)
		if not encoded.ok:
			return encoded
		outgoing.body = encoded.value
		outgoing.headers.append("Content-Type: application/json")
	elif method != "GET":
		# Godot leaves it out, and some load balancers then answer 411.
		outgoing.headers.append("Content-Length: 0")
	return await _send(outgoing, Tokens.new("") if more.get("anonymous") else tokens)


func _send(outgoing: Outgoing, caller: Tokens) -> TurnkeepResult:
	var deadline_ms := Time.get_ticks_msec() + patience_ms
	var failures := 0
	var renewals := 0
	while not failure:
		var gateway := _gateways.current
		var token := await caller.get_token()
		var result := await _attempt(gateway, outgoing, token.value) if token.ok else token
		if result.code == "invalid_token" and token.ok and caller.can_renew and renewals < Tokens.RENEWALS_IN_A_ROW:
			renewals += 1
			caller.discard(token.value)
			continue
		if result.code == "unavailable":
			_gateways.fail_over_from(gateway)
		var retry_at_ms := Gateways.retry_at_ms(failures, result)
		if not result.is_transient() or retry_at_ms > deadline_ms:
			return result
		failures += 1
		while not failure and Time.get_ticks_msec() < retry_at_ms:
			await Clock.next_frame()
	return failure


func _attempt(gateway: Gateways.Gateway, outgoing: Outgoing, token: String) -> TurnkeepResult:
	var headers := outgoing.headers + PackedStringArray(["Authorization: Bearer " + token] if token else [])
	var deadline_ms := Time.get_ticks_msec() + ATTEMPT_MS
	var http := HTTPClient.new()
	http.connect_to_host(gateway.host, gateway.port, TLSOptions.client() if gateway.is_tls else null)
	while http.get_status() in [HTTPClient.STATUS_RESOLVING, HTTPClient.STATUS_CONNECTING]:
		if not await _poll(http, deadline_ms):
			return _no_answer(gateway)
	if http.get_status() != HTTPClient.STATUS_CONNECTED:
		return _no_answer(gateway)

	http.request(outgoing.method, gateway.path + outgoing.path, headers, outgoing.body)
	while http.get_status() == HTTPClient.STATUS_REQUESTING:
		if not await _poll(http, deadline_ms):
			return _no_answer(gateway)
	# Not has_response(), which counts headers: a browser may hide all those of another origin.
	var status := http.get_response_code()
	if status == 0:
		return _no_answer(gateway)

	var length := http.get_response_body_length()
	var is_chunked := http.is_response_chunked()
	var body := PackedByteArray()
	while http.get_status() == HTTPClient.STATUS_BODY:
		var chunk := http.read_response_body_chunk()
		body.append_array(chunk)
		if chunk.is_empty() and http.get_status() == HTTPClient.STATUS_BODY and not await _poll(http, deadline_ms):
			return _no_answer(gateway)
	if body.size() < length or (is_chunked and http.get_status() == HTTPClient.STATUS_CONNECTION_ERROR):
		return _no_answer(gateway)
	return _result_of(gateway.url + outgoing.path, status, body.get_string_from_utf8(), outgoing.wants_text)


## A web export may poll only once a frame. Gives false when it is time to give up.
func _poll(http: HTTPClient, deadline_ms: int) -> bool:
	await Clock.next_frame()
	var before := http.get_status()
	http.poll()
	return not failure and (http.get_status() != before or Time.get_ticks_msec() < deadline_ms)


func _no_answer(gateway: Gateways.Gateway) -> TurnkeepResult:
	# A browser does not let a page tell a dead server from one that does not allow its origin.
	var hint := " If it is running, check its --cors-origin." if OS.has_feature("web") else ""
	return failure if failure else TurnkeepResult.unavailable("%s did not answer.%s" % [gateway.url, hint])


static func _result_of(url: String, status: int, text: String, wants_text: bool) -> TurnkeepResult:
	var is_success := status >= 200 and status < 300
	if is_success and wants_text:
		return TurnkeepResult.of(text)
	var fields: Variant = Json.decode(text)
	if is_success and (fields != null or status == 204 or text == "null"):
		return TurnkeepResult.of(fields)
	if fields is Dictionary and fields.get("code") is String and fields.get("detail") is String:
		return TurnkeepResult.from_fields(fields.merged({"status": status}, true))
	# It came from a proxy, or from something that is not a gateway.
	return TurnkeepResult.refused(PROXY_CODES.get(status, "bad_response"), "%s answered %d." % [url, status], status)


static func _query_string(query: Dictionary, separator: String) -> String:
	var pairs := PackedStringArray()
	for key: String in query:
		if query[key] != null:
			pairs.append("%s=%s" % [key.uri_encode(), str(query[key]).uri_encode()])
	return separator + "&".join(pairs) if pairs else ""


class Outgoing:
	var method: HTTPClient.Method
	var path: String
	var headers := PackedStringArray()
	var body := ""
	var wants_text := false
