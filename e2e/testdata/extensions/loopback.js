// Preloaded into a server, this has it listen on a free loopback port, and write its URL to $URL_FILE.
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => require("fs").writeFileSync(process.env.URL_FILE, `http://127.0.0.1:${this.address().port}`));
};
