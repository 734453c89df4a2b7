// The program is a stub that tells this process where to serve its API, and then waits to be
// killed. The "machine" is our real agent in bubblewrap, behind Firecracker's vsock handshake.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { tempFolder } from '../../support/index.mjs';
import { KEY, StandIn } from './standin.mjs';

async function socketPair() {
  const name = path.join(tempFolder(), 'pair');
  const server = net.createServer({ pauseOnConnect: true });
  await once(server.listen(name), 'listening');
  const near = net.connect(name);
  const [far] = await once(server, 'connection');
  server.close();
  return [near, far];
}

async function serveVsock(standIn, machine, socketPath) {
  const server = net.createServer(async (host) => {
    const [line] = await once(
      host.on('error', () => {}),
      'data',
    );
    // The first connection comes before the guest has booted.
    if (`${line}` !== 'CONNECT 52\n' || !machine.booted) {
      machine.booted = true;
      return host.destroy();
    }
    const [agent, guestEnd] = await socketPair();
    machine.startAgent([], { stdin: guestEnd });
    guestEnd.destroy();
    host.write('OK 1073741824\n');
    agent.on('error', () => {}).on('close', () => host.destroy());
    agent.on('data', (data) => host.write(data));
    host.on('data', (data) => {
      const isCommand = data.includes('d/tmp/workspace/');
      if (isCommand) standIn.runs++;
      if (isCommand && standIn.strike('run')) host.destroy();
      else agent.write(data);
    });
  });
  standIn.servers.push(server);
  await once(server.listen(socketPath), 'listening');
}

function serveApi(standIn, socket, stub) {
  const settings = {};
  const start = async (call) => {
    const machine = standIn.create({ ...call, json: settings });
    stub.on('close', () => standIn.destroy(machine.id));
    await serveVsock(standIn, machine, settings.vsock.uds_path);
    return 204;
  };
  const put = ({ json }, name) => Object.assign(settings, { [name]: json }) && 204;
  return standIn.listen({ 'PUT /actions': start, 'PUT /*': put }, { socket });
}

export default async function firecracker() {
  const standIn = new StandIn('/tmp', (message) => ({
    fault_message: message.replace(KEY, 'given'),
  }));
  const folder = tempFolder({ kernel: '', rootfs: '' });
  const [program, control, kernel, rootfs] = ['firecracker', 'control', 'kernel', 'rootfs'].map(
    (name) => path.join(folder, name),
  );
  const stub = `require('net').connect(${JSON.stringify(control)}).resume().write(process.argv[3])`;
  fs.writeFileSync(program, `#!${process.execPath}\n${stub}\n`, { mode: 0o755 });
  const server = net.createServer((link) => {
    link.on('error', () => {}).once('data', (socket) => serveApi(standIn, `${socket}`, link));
  });
  standIn.servers.push(server);
  await once(server.listen(control), 'listening');
  return Object.assign(standIn, { settings: { program, kernel, rootfs }, env: {} });
}
