"""Looks around from inside the lab, and says on stderr which walls are missing.

Its argument describes what the test planted on the host. It touches nothing else.
"""
import ctypes
import glob
import json
import os
import socket
import sys

planted = json.loads(sys.argv[1])
libc = ctypes.CDLL(None)
MS_REMOUNT_BIND = 32 | 4096
CLONE_NEWUSER_NEWNS = 0x10000000 | 0x20000


def text_of(pattern):
    texts = []
    for path in glob.glob(pattern):
        try:
            with open(path, errors="replace") as file:
                texts.append(file.read())
        except OSError:
            pass
    return "".join(texts)


def connects(family, address):
    with socket.socket(family) as client:
        return client.connect_ex(address) == 0


def read_only(path):
    return os.statvfs(path).f_flag & os.ST_RDONLY


def remounts():
    return any(libc.mount(None, path, None, MS_REMOUNT_BIND, None) == 0
               for path in (b"/", b"/usr", os.getcwdb()))


def has_family(family):
    try:
        socket.socket(family).close()
        return True
    except OSError:
        return False


status = dict(line.split(":\t") for line in text_of("/proc/self/status").splitlines())
routes = text_of("/proc/net/route").splitlines()[1:] + text_of("/proc/net/ipv6_route").splitlines()
walls = {
    "working folder shown": text_of("shown.txt") == "shown",
    "variable passed": os.environ.get("PASSED") == "yes",
    "workspace writable": os.access(sys.argv[2], os.W_OK),
    "home absent": not os.path.exists(planted["home"]) and os.environ["HOME"] != planted["home"],
    "environment absent": "HOST_ONLY" not in text_of("/proc/*/environ"),
    "host settings absent": not os.path.exists("/etc/shadow"),
    "host processes absent": len(glob.glob("/proc/[0-9]*")) == 2,
    "no descriptor inherited": len(os.listdir("/proc/self/fd")) == 4,
    "no capability": int(status["CapEff"], 16) | int(status["CapBnd"], 16) == 0,
    "no new privileges": status["NoNewPrivs"] == "1",
    "not host root": os.stat("/usr").st_uid != os.getuid(),
    "system read-only": all(map(read_only, ("/", "/usr", "/etc", "."))),
    "only loopback routes": all("lo" in route.split() for route in routes),
    "host port unreachable": not connects(socket.AF_INET, ("127.0.0.1", planted["port"])),
    "host socket unreachable": not connects(socket.AF_UNIX, "host.sock"),
    "nor by another name": not connects(socket.AF_UNIX, planted["alias"] + "/host.sock"),
    "mount shown": text_of(planted["alias"] + "/shown.txt") == "shown",
    "no vsock": not has_family(socket.AF_VSOCK),
    "no remount": not remounts(),
    "no remount from a namespace": libc.unshare(CLONE_NEWUSER_NEWNS) != 0 or not remounts(),
}
sys.exit("missing walls: " + json.dumps([name for name, holds in walls.items() if not holds]))
