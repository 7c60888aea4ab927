// Loaded through NODE_OPTIONS. Node's `fetch` and `http` ignore the proxy variables before version
// 24, and an SDK's own agent ignores them in any version. This sends both through the recorder.
"use strict";

const http = require("node:http");
const https = require("node:https");
const net = require("node:net");
const tls = require("node:tls");

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const exempt = (process.env.no_proxy || process.env.NO_PROXY || "").split(/[\s,]+/).filter(Boolean);

function isExempt(host) {
  const under = (entry) => `.${host}`.endsWith(`.${entry.replace(/^\*?\./, "")}`);
  return exempt.some((entry) => entry === "*" || under(entry));
}

// Calls back with a socket that leads to the host.
function tunnel(proxy, host, port, callback) {
  const authority = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { host: authority };
  if (proxy.username) {
    const pair = Buffer.from(`${proxy.username}:${proxy.password}`);
    headers["proxy-authorization"] = `Basic ${pair.toString("base64")}`;
  }
  const createConnection = () => net.connect(proxy.port, proxy.hostname.replace(/[[\]]/g, ""));
  const request = http.request({ method: "CONNECT", path: authority, headers, createConnection });
  request.once("error", callback).once("connect", (reply, socket) => {
    if (reply.statusCode === 200) return callback(null, socket.setNoDelay(true));
    socket.destroy();
    const problem = new Error(`connect ECONNREFUSED ${authority}`);
    callback(Object.assign(problem, { code: "ECONNREFUSED", syscall: "connect" }));
  });
  request.end();
}

function routeAgents(proxy, Agent, secure) {
  const direct = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, callback) {
    const host = options.host || "localhost";
    const isRouted = this.options?.proxyEnv || String(options.port) === proxy.port;
    if (!callback || isRouted || options.socketPath || options.socket || isExempt(host)) {
      return direct.apply(this, arguments);
    }
    tunnel(proxy, host, options.port, (problem, socket) => {
      if (problem) return callback(problem);
      callback(null, secure ? direct.call(this, { ...options, socket }) : socket);
    });
  };
}

function routeFetch(proxy) {
  // Node keeps undici's Agent class to itself, but makes one when `Response` is first used.
  const Agent = globalThis.Response && globalThis[DISPATCHER]?.constructor;
  if (Agent?.name !== "Agent") return;
  const connect = ({ protocol, hostname: host, port, servername }, callback) => {
    const secure = protocol === "https:";
    const opened = (problem, socket) => {
      if (problem || !secure) return callback(problem, socket);
      servername ||= net.isIP(host) ? undefined : host;
      const secured = tls.connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] });
      whenReady(secured, "secureConnect", callback);
    };
    port ||= secure ? 443 : 80;
    if (isExempt(host)) whenReady(net.connect(port, host), "connect", opened);
    else tunnel(proxy, host, port, opened);
  };
  globalThis[DISPATCHER] = new Agent({ connect });
}

function whenReady(socket, event, callback) {
  socket.once("error", callback).once(event, () => callback(null, socket.off("error", callback)));
}

if (/^http:\/\/\S+:\d+$/.test(process.env.HTTPS_PROXY)) {
  const proxy = new URL(process.env.HTTPS_PROXY);
  routeAgents(proxy, http.Agent, false);
  routeAgents(proxy, https.Agent, true);
  if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) routeFetch(proxy);
}
