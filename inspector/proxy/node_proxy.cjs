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

function routeAgents(proxy, module, secure) {
  const { Agent, globalAgent } = module;
  // Node's own proxy support would go by the Host header, and hide a refused connection.
  if (globalAgent.options.proxyEnv) module.globalAgent = new Agent({ ...globalAgent.options, proxyEnv: undefined });
  const direct = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, callback) {
    const host = options.host || "localhost";
    const isRouted = this.options?.proxyEnv || String(options.port) === proxy.port;
    if (!callback || isRouted || options.socketPath || options.socket || isExempt(host)) {
      return direct.apply(this, arguments);
    }
    // The agent counts its sockets against `maxSockets`, so one stands in until the tunnel is open.
    const standIn = new net.Socket();
    const sockets = (this.sockets[this.getName(options)] ??= []);
    sockets.push(standIn);
    tunnel(proxy, host, options.port, (problem, socket) => {
      if (problem) {
        this.removeSocket(standIn, options);
        return callback(problem);
      }
      sockets.splice(sockets.indexOf(standIn) >>> 0, 1);
      const opened = secure ? direct.call(this, { ...options, socket }) : socket;
      if (options.timeout) opened.setTimeout(options.timeout);
      callback(null, opened);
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

// A command that has chosen another proxy keeps it.
if (process.env.INSPECTOR_PROXY && process.env.HTTPS_PROXY === process.env.INSPECTOR_PROXY) {
  const proxy = new URL(process.env.INSPECTOR_PROXY);
  routeAgents(proxy, http, false);
  routeAgents(proxy, https, true);
  if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) routeFetch(proxy);
}
