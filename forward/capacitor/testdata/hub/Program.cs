// A stock ASP.NET Core hub that answers the calls of Capacitor's daemon, for tests.
// Arguments: the URL to listen on, a folder, and the bearer token. In the folder, each thread's
// stored envelopes are in HEX.jsonl, where HEX spells its id, and every call's name is in calls.
using System.Text;
using System.Text.Json;
using Microsoft.AspNetCore.SignalR;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.Services.AddSingleton(new Sessions(args[1]));
builder.Services.AddSignalR().AddJsonProtocol(o => o.PayloadSerializerOptions.PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower);
var app = builder.Build();
app.Use(async (context, next) =>
{
    if (context.Request.Headers.Authorization == "Bearer " + args[2]) await next();
    else context.Response.StatusCode = 401;
});
app.MapHub<SessionsHub>("/hubs/sessions");
app.Run(args[0]);

record Daemon(string Name, string Platform, string[] RepoPaths, int MaxAgents, string[] LiveAgentIds, string? InstanceId);
record Agent(string AgentId, string? Prompt, string? Model, string? Effort, string? RepoPath, string? RuntimeTransport);
record AgentStatus(string AgentId, string Status, string? SessionId);
record Claim(int Outcome, long OwnershipToken, long AcceptedSeq);
record Ack(long AcceptedSeq, long PersistedSeq, long? ExpectedNextSeq, bool Rejected);
record Ended(string? SessionId, bool GenerateWhatsDone);

class Session
{
    public long Accepted = -1, Persisted = -1, Ownership;
    public bool SawEnd, Ended, Confirmed;
    public string? Connection, Agent;
}

class Sessions(string folder)
{
    public readonly Dictionary<string, Session> ById = [];
    public readonly Dictionary<string, HashSet<string>> AgentsByConnection = [];

    string PathOf(string thread) => Path.Combine(folder, Convert.ToHexStringLower(Encoding.UTF8.GetBytes(thread)) + ".jsonl");

    public void Log(string call) => File.AppendAllText(Path.Combine(folder, "calls"), call + "\n");

    // Only what was stored outlasts the process. A line that a kill has torn is cut off.
    public Session Get(string thread)
    {
        if (ById.TryGetValue(thread, out var session)) return session;
        session = ById[thread] = new Session();
        if (!File.Exists(PathOf(thread))) return session;
        var bytes = File.ReadAllBytes(PathOf(thread));
        using (var file = File.OpenWrite(PathOf(thread))) file.SetLength(Array.LastIndexOf(bytes, (byte)'\n') + 1);
        foreach (var line in File.ReadLines(PathOf(thread))) Note(session, JsonDocument.Parse(line).RootElement);
        return session;
    }

    public void Store(string thread, JsonElement envelope)
    {
        File.AppendAllText(PathOf(thread), envelope.GetRawText() + "\n");
        Note(Get(thread), envelope);
    }

    static void Note(Session session, JsonElement envelope)
    {
        session.Accepted = session.Persisted = envelope.GetProperty("seq").GetInt64();
        session.SawEnd = envelope.GetProperty("kind").GetString() == "session_ended";
    }
}

class SessionsHub(Sessions sessions) : Hub
{
    static readonly string[] Kinds =
    [
        "session_started", "session_title", "session_ended", "user_message", "assistant_text", "assistant_thinking",
        "tool_call", "tool_result", "plan", "system_note", "usage", "token_usage",
    ];

    T Locked<T>(Func<T> call, [System.Runtime.CompilerServices.CallerMemberName] string name = "")
    {
        lock (sessions)
        {
            sessions.Log(name);
            return call();
        }
    }

    HashSet<string> Agents => sessions.AgentsByConnection.GetValueOrDefault(Context.ConnectionId) ?? throw new HubException("DaemonConnect comes first");

    public void DaemonConnect(Daemon daemon)
    {
        Locked(() => sessions.AgentsByConnection[Context.ConnectionId] = daemon.Name.Length > 0 ? [] : throw new HubException("no name"));
        // A recorder must refuse this, and not leave it waiting.
        Clients.Caller.InvokeAsync<bool>("LaunchAgent", CancellationToken.None)
            .ContinueWith(answer => Locked(() => 0, answer.Exception?.InnerException is HubException ? "refused:LaunchAgent" : "lost:LaunchAgent"));
    }

    public bool DaemonPing() => Locked(() => sessions.AgentsByConnection.ContainsKey(Context.ConnectionId));

    public void AgentRegistered(Agent agent) => Locked(() => Agents.Add(agent.AgentId));

    public void AgentUnregistered(Agent agent) => Locked(() => Agents.Remove(agent.AgentId));

    public void AgentStatusChanged(AgentStatus status) => Locked(() => 0, "AgentStatusChanged:" + status.Status);

    bool Bind(string agent, Session session)
    {
        if (!Agents.Contains(agent) || session.Ended || session.Agent != null && session.Agent != agent) return false;
        (session.Connection, session.Agent) = (Context.ConnectionId, agent);
        return true;
    }

    public Claim AcpSessionSourceClaim(string agent, string thread) => Locked(() =>
    {
        var session = sessions.Get(thread);
        return Bind(agent, session) ? new Claim(0, ++session.Ownership, session.Accepted) : new Claim(1, 0, -1);
    });

    public int AcpSessionStarted(string agent, string vendor, string thread, string? cwd, string? model, Dictionary<string, string>? metadata) =>
        Locked(() => Bind(agent, sessions.Get(thread)) ? 0 : 1);

    public int ConfirmSessionLaunch(string thread, long ownership) => Locked(() =>
    {
        var session = sessions.Get(thread);
        if (session.Ownership == 0) return 3;
        if (session.Ownership != ownership) return 2;
        (var already, session.Confirmed) = (session.Confirmed, true);
        return already ? 1 : 0;
    });

    public Ack AcpSessionEvents(string agent, string thread, JsonElement[] envelopes) => Locked(() =>
    {
        if (envelopes.Length == 0) throw new HubException("what Capacitor answers to an empty batch is unknown");
        var session = sessions.Get(thread);
        if (session.Ended || session.Connection != Context.ConnectionId || session.Agent != agent) return new Ack(-1, -1, null, true);
        foreach (var envelope in envelopes)
        {
            var seq = envelope.GetProperty("seq").GetInt64();
            if (envelope.TryGetProperty("ephemeral", out var ephemeral) && ephemeral.GetBoolean() || seq <= session.Accepted) continue;
            if (seq > session.Accepted + 1) return new Ack(session.Accepted, session.Persisted, session.Accepted + 1, false);
            if (session.SawEnd) continue;
            var version = envelope.TryGetProperty("contract_version", out var given) ? given.GetInt64() : 1;
            if (version == 1 && Kinds.Contains(envelope.GetProperty("kind").GetString())) sessions.Store(thread, envelope);
            else session.Accepted = seq;
        }
        return new Ack(session.Accepted, session.Persisted, null, false);
    });

    public Ended EndAgentSession(string agent, string reason) => Locked(() =>
    {
        var (thread, session) = sessions.ById.FirstOrDefault(pair => pair.Value.Agent == agent);
        session?.Ended = true;
        return new Ended(thread, false);
    });
}
