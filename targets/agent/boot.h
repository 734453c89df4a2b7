/* What the agent does first as a sandbox's init, mostly in a virtual machine. A failed step ends
 * it. */
#ifndef TARGETS_AGENT_BOOT_H
#define TARGETS_AGENT_BOOT_H

#include <stdbool.h>

/* Mounts /dev, loads the modules in /modules in the order of their names, and raises loopback. */
void boot_devices(void);

/* Makes the 9p share with this tag the root, unless it is NULL; mounts /proc, /sys and /tmp. */
void boot_filesystems(const char *root_tag);

/* Opens a serial port in raw mode, waiting for it to appear and for the host to be attached. */
int boot_open_port(const char *path);

/* Keeps the modes of bound devices from a command whose user owns them. They can still be written.
 */
void boot_seal_devices(void);

bool boot_is_machine(void);

#endif
