import { execFileSync } from 'node:child_process';
import { tempFolder } from './index.mjs';

/** A self-signed certificate for an address, and its key, as PEM files. */
export function makeCertificate(address) {
  const folder = tempFolder();
  const [certificate, key] = [`${folder}/certificate.pem`, `${folder}/key.pem`];
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test';
  const files = ['-out', certificate, '-keyout', key, '-addext', `subjectAltName=IP:${address}`];
  execFileSync('openssl', [...request.split(' '), ...files], { stdio: 'pipe' });
  return { certificate, key };
}
