/* 'reguld --private SOCKET JOBS': the daemon of one 'regul run --fill'. It has no queue, and its only thread
 * runs the scheduler. It inherits the listening socket as descriptor 3 and the supervisors' sockets after
 * that. It exits at end of file on standard input. */
#pragma once

int private_main(char *socket_path, int jobs);
