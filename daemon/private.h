/* 'reguld --private SOCKET JOBS TEAM': the daemon of one 'regul run --fill'. It has no queue, and its only
 * thread runs the scheduler. It inherits the listening socket as descriptor 3 and the supervisors' sockets
 * after that. It exits at end of file on standard input. TEAM is the size of a default team, or 0 for all
 * cores. The first release's regul gives none, which counts as 1. */
#pragma once

int private_main(char *socket_path, int jobs, int team);
