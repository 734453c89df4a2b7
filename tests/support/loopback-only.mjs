// For `node --import`: keeps a third-party server that would listen on every interface on loopback.
import net from 'node:net';

const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (first, ...rest) {
  const port = typeof first === 'object' ? first.port : first;
  const callbacks = rest.filter((argument) => typeof argument === 'function');
  return listen.call(this, Number(port), '127.0.0.1', ...callbacks);
};
