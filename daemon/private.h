/* 'reguld --private SOCKET JOBS': the daemon of one 'regul run --fill'. It has no queue and no files. It
 * inherits its listener as descriptor 3 and its keepers' sockets after that, and ends with its standard
 * input. */
#ifndef REGUL_DAEMON_PRIVATE_H
#define REGUL_DAEMON_PRIVATE_H

int private_main(char *socket_path, int jobs);

#endif
