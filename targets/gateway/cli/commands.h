/* The commands of assay-gateway. Each gets its own name as argv[0], and returns the exit code. */
#ifndef TARGETS_GATEWAY_CLI_COMMANDS_H
#define TARGETS_GATEWAY_CLI_COMMANDS_H

int command_serve(int argc, char **argv);
int command_check(int argc, char **argv);
int command_wrap(int argc, char **argv);
int command_keygen(int argc, char **argv);
int command_token(int argc, char **argv);
int command_verify(int argc, char **argv);

#endif
